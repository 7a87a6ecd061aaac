"""Run an app's PHP as its user, under a time limit."""

from __future__ import annotations

import base64
import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from ..model import paths
from ..model.app import App
from ..model.errors import StokerError
from ..model.program import Runner
from ..model.survey import Account
from . import accounts, boot_cache, space
from .cores import Turn

OUTPUT_LIMIT = 8 * 1024 * 1024
MOST_BOOTS = 10
SCRIPT_FOLDERS = ("/run", "/dev/shm", "/tmp")  # every user can enter these, unlike a private TMPDIR
STORE_WAITS = 5  # Laravel tries a store up to four times, and the time limit must outlast them all


def find_php(php: str) -> str | None:
    return shutil.which(php, path=paths.PATH)


def _script_folder() -> str:
    return next((each for each in SCRIPT_FOLDERS if not space.is_full(each)), SCRIPT_FOLDERS[0])


def _answer_file() -> IO[bytes]:
    """In memory, as the disk may be full. The app cannot make it larger."""
    descriptor = os.memfd_create("queue-workers-answers", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    os.ftruncate(descriptor, 2 * OUTPUT_LIMIT)
    fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_GROW)
    return open(descriptor, "r+b", buffering=0)


def merged(lines: bytes) -> dict[str, Any]:
    """The answers as one, with mappings joined. What is not a whole answer is passed over."""
    facts: dict[str, Any] = {}
    for line in lines.splitlines():
        with contextlib.suppress(ValueError, AttributeError, RecursionError):
            for key, value in json.loads(line).items():
                both = isinstance(facts.get(key), dict) and isinstance(value, dict)
                facts[key] = {**facts[key], **value} if both else value
    return facts


@dataclass
class Runtime:
    """How a worker runs: PHP with any options, the release, the account and the whole environment."""

    php: list[str]
    release: str
    account: Account
    environment: dict[str, str]
    php_ini: dict[str, str] = field(default_factory=dict)
    boot_cache: str | None = None
    spent: float = 0  # seconds for which its PHP has run, without the waits for a core

    def run(self, arguments: list[str], seconds: float, answers: IO[bytes] | None = None) -> str:
        """Run PHP with its output discarded, and say how it ended; an empty text means well."""
        if self.account["uid"] == 0:
            raise StokerError("App code is never run as root.")
        if not self.php_ini:
            return self._run(arguments, self.environment, seconds, answers)
        # In a file, as the launcher gives them: the values may be secret, and anyone can read a command line.
        with tempfile.TemporaryDirectory(dir=_script_folder(), prefix="queue-workers-") as folder:
            settings = "".join(f"{name}={value}\n" for name, value in self.php_ini.items())
            with self._private_file(folder, ".ini", settings):
                os.chmod(folder, 0o755)
                folders = f"{self.environment.get('PHP_INI_SCAN_DIR', '')}:{folder}"
                return self._run(arguments, {**self.environment, "PHP_INI_SCAN_DIR": folders}, seconds, answers)

    def _run(self, arguments: list[str], environment: dict[str, str], seconds: float, answers: IO[bytes] | None) -> str:
        with Turn() as turn:
            try:
                process = self._start(arguments, environment, answers)
            except OSError as error:
                return f"it cannot be run ({error.strerror})"
            try:
                if not turn.wait(process, seconds):
                    return f"no answer within {seconds:.0f} s"
            finally:
                self.spent += turn.seconds
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        return f"it exited with status {process.returncode}" if process.returncode else ""

    def _start(
        self, arguments: list[str], environment: dict[str, str], answers: IO[bytes] | None
    ) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*self.php, *arguments],
            cwd=self.release,
            env=environment,
            user=self.account["uid"],
            group=self.account["gid"],
            extra_groups=self.account["groups"],
            umask=0o022,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[answers.fileno()] if answers else [],
        )

    def ask(self, script: str, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Run a script that starts with boot.php, and merge its answers. `error` tells why it ended early."""
        with _answer_file() as answers:
            encoded = base64.b64encode(json.dumps({**request, "descriptor": answers.fileno()}).encode()).decode()
            # Not every PHP takes a script on standard input: FrankenPHP's php-cli needs a file with a name.
            with self._private_file(_script_folder(), ".php", script.replace("@REQUEST@", encoded)) as path:
                ending = self.run([path], seconds, answers)
            lines = os.pread(answers.fileno(), min(answers.tell(), OUTPUT_LIMIT + 1), 0)
        if len(lines) > OUTPUT_LIMIT:
            return {"error": f"its answer is over the limit of {OUTPUT_LIMIT >> 20} MB", "oversized": True}
        facts = merged(lines)
        if not facts.pop("finished", False):
            facts.setdefault("error", ending or "it exited before it had answered")
        return facts

    @contextlib.contextmanager
    def _private_file(self, folder: str, suffix: str, text: str) -> Iterator[str]:
        """A short-lived file that only the app's user can read."""
        with tempfile.NamedTemporaryFile(dir=folder, prefix="queue-workers-", suffix=suffix) as file:
            file.write(text.encode())
            file.flush()
            os.fchmod(file.fileno(), 0o400)
            os.fchown(file.fileno(), self.account["uid"], -1)
            yield file.name

    def inspect(self, script: str, request: dict[str, Any], seconds: float) -> dict[str, Any]:
        """Boot once, and again only to get past a class that ends PHP as it loads."""
        deadline = self.spent + seconds
        cached = {"boot_cache": self.boot_cache, "guard": paths.GUARD}
        request = {"patience": max(1, int(seconds / STORE_WAITS)), **cached, **request}
        fatal: dict[str, str] = {}
        for _ in range(MOST_BOOTS):
            facts = self.ask(script, {**request, "skip": list(fatal)}, max(1, deadline - self.spent))
            if "fatal_class" not in facts:
                break
            fatal[facts.pop("fatal_class")] = facts.get("error", "it ends PHP")
        return {**facts, "load_errors": {**facts["load_errors"], **fatal}} if "load_errors" in facts else facts


def runtime(
    app: App,
    release: str,
    inherited: dict[str, str],
    own: dict[str, str] | None = None,
    ini: dict[str, str] | None = None,
) -> Runtime | None:
    """How this app's workers run, if they can."""
    who, php = accounts.account(app["user"]), find_php(app["php"])
    if not who or who["uid"] == 0 or not php or not os.path.isfile(f"{release}/artisan"):
        return None
    environment = {**inherited, **Runner(php, who["home"]).environment(app, own or {})}
    cache = paths.boot_cache(app["name"]) if boot_cache.is_private(app["name"], who["uid"]) else None
    return Runtime([php], release, who, environment, app["php_ini"] if ini is None else ini, cache)


def release_at(path: str) -> str | None:
    """The folder that an app's path leads to, if the app is deployed."""
    release = os.path.realpath(path)
    return release if os.path.isfile(f"{release}/artisan") else None
