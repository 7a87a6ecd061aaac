"""A test server: a container, the apps on it, and Ansible runs against it."""

import secrets
import shlex
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from harness import images, release, supervisord
from harness.container import LABEL, Container
from harness.ledger import WORK, Ledger
from harness.playbook import PlayResult, Run, Variables, start_play
from harness.shell import Output
from harness.waiting import wait_for


class Server(Container):
    """Apps are laid out as Capistrano does: /srv/NAME/{releases/N,shared,current}."""

    wait_for = staticmethod(wait_for)

    @classmethod
    def start(
        cls,
        image: str | None = None,
        hostname: str = "server",
        systemd: bool = True,
        docker_options: Iterable[str] = (),
    ) -> Server:
        """Boot a new server. Use it in a `with` block, or call `remove`."""
        server = cls(f"{LABEL}-{secrets.token_hex(4)}", images.select(image), hostname, systemd, tuple(docker_options))
        try:
            server.create()
        except BaseException:
            server.remove()
            raise
        return server

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    @property
    def store(self) -> str:
        """The unit that serves Redis: redis-server or valkey-server."""
        return self.read("/opt/test-host/store").strip()

    @property
    def has_real_horizon(self) -> bool:
        """False where `deploy(horizon=True)` installs the stand-in."""
        return self.image.composer or release.real_horizon() is not None

    def deploy(
        self,
        name: str,
        env: Mapping[str, object] | None = None,
        files: Mapping[str, str] | None = None,
        horizon: bool = False,
        activate: bool = True,
        user: str | None = None,
    ) -> str:
        """Add a release and return its path.

        `env` replaces the .env that all releases share; without it an existing one stays. `files` are written into the
        release last, so they may break it. `user` defaults to the app's present owner, or else to its name.
        """
        owner = self.sh(f"stat -c %U {_root(name)}/shared/storage", check=False).stdout.strip()
        user = user or owner or name
        env_file = None if owner and env is None else release.dotenv(name, env or {}, horizon)
        settings = f"root={_root(name)} user={shlex.quote(user)} vendor={'horizon' if horizon else 'plain'}"
        path = self.sh(settings + release.INSTALL, stdin=release.archive(self.image, horizon, env_file)).stdout.strip()
        for relative, content in (files or {}).items():
            self.write(f"{path}/{relative}", content, user=user)
        if activate:
            self.activate(name, path)
        return path

    def activate(self, app: str, release_path: str) -> None:
        """Move the `current` link in one step."""
        self.sh(f"cd {_root(app)}; ln -s {shlex.quote(release_path)} next; mv -T next current")

    def artisan(self, app: str, *arguments: str, check: bool = True) -> Output:
        """Run an artisan command in the current release, as the app's owner."""
        command = f'runuser -u "$(stat -Lc %U storage)" -- php artisan --no-ansi {shlex.join(arguments)}'
        return self.sh(f"cd {_root(app)}/current && {command}", check=check)

    def dispatch(
        self,
        app: str,
        count: int = 1,
        *,
        seconds: float = 0,
        work: str | Iterable[str] = "sleep",
        timeout: int | None = None,
        child: float | None = None,
        throw: bool = False,
        connection: str | None = None,
        queue: str | None = None,
        job: str | None = None,
    ) -> list[str]:
        """Queue ledger jobs and return their ids.

        Each spends `seconds` in one call of the kind `work`; the jobs take turns through several kinds. `timeout` is
        set on the job as it is dispatched. `child` is how long a child process of each job runs first.
        """
        kinds = [work] if isinstance(work, str) else list(work)
        if not kinds or not set(kinds) <= set(WORK):
            raise ValueError(f"Unknown work {work!r}. Choose from: {', '.join(WORK)}")
        if job and "interruptible" in kinds:
            raise ValueError("An interruptible job has a class of its own.")
        values = {"seconds": seconds, "work": ",".join(kinds), "timeout": timeout, "child": child}
        values |= {"connection": connection, "queue": queue, "job": job}
        options = [f"--{key}={value}" for key, value in values.items() if value is not None]
        return self.artisan(app, "ledger:dispatch", str(count), *options, *["--throw"] * throw).stdout.split()

    def ledger(self, app: str) -> Ledger:
        """What the app's jobs have recorded so far."""
        return Ledger.parse(self.read(f"/srv/{app}/shared/storage/ledger.jsonl"))

    def wait_for_jobs(self, app: str, ids: Iterable[str], event: str = "end", timeout: float = 60) -> Ledger:
        """Wait until each job has recorded `event`, and return the ledger."""
        wanted = set(ids)
        wait_for(lambda: wanted <= set(self.ledger(app).ids(event)), timeout, f"the {event} of {len(wanted)} jobs")
        return self.ledger(app)

    def processes(self) -> dict[str, supervisord.Process]:
        """Supervisor's processes by the name that `supervisorctl status` shows; none if it does not run."""
        # A run returns as soon as its workers have polled, which may be before startsecs.
        deadline = time.monotonic() + 6
        while True:
            found = supervisord.processes(self)
            if time.monotonic() > deadline or all(process.state != "STARTING" for process in found.values()):
                return found
            time.sleep(0.3)

    def make_apt_index_stale(self) -> None:
        """Make every install fail until `apt-get update` has run."""
        self.sh("sleep 1; /opt/test-host/index-packages.sh")

    def kill_runs(self, check: bool = True) -> None:
        """Kill what Ansible runs have left working on this server, as a crash would. With `check`, none is an error."""
        pids = self.sh("pgrep -u root -f '^/usr/bin/python3( -u)?( \\S*AnsiballZ\\S*)?$'", check=check).stdout.split()
        self.sh(f"kill -KILL {' '.join(pids)}", check=False)

    def start_play(self, playbook: str | Path, variables: Variables | None = None, *arguments: str) -> Run:
        """Start a run in the background."""
        return start_play({self: variables or {}}, playbook, *arguments)

    def play(self, playbook: str | Path, variables: Variables | None = None, *arguments: str) -> PlayResult:
        """Run a playbook, with `variables` in the inventory. A failed run is returned, not raised."""
        return self.start_play(playbook, variables, *arguments).wait()


def _root(app: str) -> str:
    return shlex.quote(f"/srv/{app}")
