"""Runs of the real ansible-playbook, from the root of the checkout."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.container import Container
from harness.paths import ROOT, TOOLS

# A mapping, or the text of a variables file, for tags such as !vault and for files as people save them.
Variables = Mapping[str, object] | str


@dataclass(frozen=True)
class PlayResult:
    """How a run ended. `output` holds both streams."""

    rc: int
    output: str
    seconds: float
    megabytes: int = 0  # the peak of the controller's largest process

    @property
    def changed(self) -> int:
        """The changed tasks of all hosts, from the recap."""
        return sum(int(count) for count in re.findall(r"^\S+\s+: ok=\d+\s+changed=(\d+)", self.output, re.MULTILINE))

    def ok(self) -> PlayResult:
        """Raise, with the output, unless the run passed."""
        if self.rc:
            raise AssertionError(f"ansible-playbook exited with {self.rc}:\n{self.output}")
        return self


class Run:
    """An ansible-playbook process in the background."""

    def __init__(self, command: Sequence[str], log: Path) -> None:
        # Molecule's settings must not reach a run that stands for a user's.
        env = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
        self._log = log
        self._started = time.monotonic()
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command,
                cwd=ROOT,
                env=env
                | {
                    "ANSIBLE_NOCOLOR": "1",
                    "PYTHONUNBUFFERED": "1",
                    "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"),
                },
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._result: Future[PlayResult] = Future()
        threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self) -> None:
        _, status, usage = os.wait4(self._process.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.monotonic() - self._started
        self._result.set_result(PlayResult(self._process.returncode, self.output, seconds, usage.ru_maxrss >> 10))

    @property
    def output(self) -> str:
        """What it has printed so far."""
        return self._log.read_text(errors="replace")

    @property
    def running(self) -> bool:
        """Whether it has not ended yet."""
        return not self._result.done()

    def wait(self, timeout: float = 600) -> PlayResult:
        """Wait for the end. A run that takes longer is killed."""
        try:
            return self._result.result(timeout)
        except BaseException:
            print(self.kill().output)
            raise

    def kill(self, signal_number: int = signal.SIGKILL) -> PlayResult:
        """Signal the run and its workers. `Server.disconnect` also cuts the SSH connection."""
        if self.running:
            # Ansible's workers lead sessions of their own.
            for pid in [self._process.pid, *_children(self._process.pid)]:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(pid, signal_number)
        return self.wait()


def _children(pid: int) -> list[int]:
    parents = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(status.parent.name)] = int(status.read_text().rpartition(")")[2].split()[1])
    return [child for child, parent in parents.items() if parent == pid]


def write_inventory[Host: Container](folder: Path, hosts: Mapping[Host, Variables]) -> Path:
    """Write an inventory in which each host goes by its hostname, and return its file."""
    connections = {host.hostname: host.connection for host in hosts}
    if len(connections) < len(hosts):
        raise ValueError("Servers in one run need different hostnames.")
    (folder / "host_vars").mkdir(parents=True, exist_ok=True)
    for host, variables in hosts.items():
        text = variables if isinstance(variables, str) else yaml.safe_dump(dict(variables), sort_keys=False)
        (folder / "host_vars" / f"{host.hostname}.yml").write_bytes(text.encode())
    inventory = folder / "servers.yml"
    inventory.write_text(yaml.safe_dump({"all": {"hosts": connections}}, sort_keys=False))
    return inventory


def start_play[Host: Container](hosts: Mapping[Host, Variables], playbook: str | Path, *arguments: str) -> Run:
    """Start `playbook` against the servers, each with its own variables."""
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=next(iter(hosts)).folder))
    program = os.environ.get("STOKER_ANSIBLE_PLAYBOOK") or str(TOOLS / "ansible-playbook")
    return Run([program, "-i", str(write_inventory(folder, hosts)), str(playbook), *arguments], folder / "output")


def play[Host: Container](hosts: Mapping[Host, Variables], playbook: str | Path, *arguments: str) -> PlayResult:
    """`start_play`, and wait for the end."""
    return start_play(hosts, playbook, *arguments).wait()
