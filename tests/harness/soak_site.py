"""The soak's server as its operator sees it: what should run there, the playbooks, and whether they told the truth."""

import io
import json
import shlex
import tarfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile

from harness import stores
from harness.ledger import WORK
from harness.paths import HOST
from harness.playbook import PlayResult, Run
from harness.receiver import Receiver
from harness.server import Server
from harness.soak_jobs import Jobs
from harness.soak_probe import APP, STORAGE, Look, Probe
from harness.soak_remains import Remains
from harness.soak_tasks import SCHEDULE, Tasks

QUEUES = ("busy", "calm")  # each has a program of its name
SPARES = {"busy": 2, "calm": 0}  # one program is elastic
# Of tests/host/soak-app/app/Support/Kinds.php, those in the steady load. A job that ends its worker is a step.
KINDS = (*WORK, "child", "leak", "locked", "unique", "chain", "batch", "throw", "signals", "detach")
RETRY_AFTER = 15
PATIENCE = 90  # seconds in which the server must recover
TOLD_WITHIN = 120
STALL = 45  # seconds in which workers that are in place must start a job

LOAD = """\
[Unit]
After={store}.service
StartLimitIntervalSec=0
[Service]
User={app}
ExecStart=/usr/bin/php {release}/artisan ledger:load {arguments} --seed={seed}
Restart=always
RestartSec=1
[Install]
WantedBy=multi-user.target
"""

# With CRASH in its environment the app boots, but a worker crashes before its first poll.
CRASH = """<?php
Illuminate\\Support\\Facades\\Queue::looping(function () {
    if (getenv('CRASH')) {
        touch(storage_path('crashed'));
        exit(1);
    }
});
Illuminate\\Support\\Facades\\Artisan::command('soak:daemon', fn () => sleep(86400));
"""
FILES = {"routes/console.php": CRASH + SCHEDULE}


class Fault(AssertionError):
    """The collection broke its promise."""


@dataclass(frozen=True)
class Program:
    """No two versions of a program have the same `tries`, so a worker's command line shows which one it runs."""

    processes: int
    tries: int


Config = Mapping[str, Program]


class Site:
    """Between two steps exactly `config` runs, in `release`, but for the programs in `stopped`."""

    def __init__(self, server: Server, store: str, seed: int, kinds: Sequence[str]) -> None:
        self.server = server
        self.store = stores.install(server, store, APP)
        self.jobs = Jobs(RETRY_AFTER)
        self.tasks = Tasks(server)
        self.figures: Counter[str] = Counter()
        self.stopped: set[str] = set()
        self.change_seconds = 0.0  # how long the last plain change took
        self.receiver = Receiver(server).start()
        self._probe = Probe(server)
        self._tries = count(10)
        self._in_place_since = dict.fromkeys(QUEUES, time.time())

        retry_after = {"DB_QUEUE_RETRY_AFTER": RETRY_AFTER, "REDIS_QUEUE_RETRY_AFTER": RETRY_AFTER}
        self.release = self._install(self.store.env | retry_after)
        server.artisan(APP, "migrate", "--force")
        self.config: Config = {queue: Program(2, next(self._tries)) for queue in QUEUES}
        self._ceilings = dict.fromkeys(QUEUES, 0)
        self._releases = {self.release}
        arguments = " ".join([*QUEUES, *kinds])
        unit = LOAD.format(store=self.store.unit, app=APP, release=self.release, arguments=arguments, seed=seed)
        server.write("/etc/systemd/system/soak-load.service", unit)
        server.sh("systemctl enable --now soak-load")

    def _install(self, env: Mapping[str, object] | None = None) -> str:
        """Make a release of the fixture app, with the soak's classes laid over it, the current one."""
        release = self.server.deploy(APP, env=env, files=FILES, activate=False)
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            tar.add(HOST / "soak-app", ".")
        self.server.sh(f"tar -x --no-overwrite-dir -C {release}", user=APP, stdin=archive.getvalue())
        self.server.activate(APP, release)
        return release

    # What an operator does

    def sh(self, command: str) -> str:
        """Run a script as root, which must not hang."""
        done = self.server.sh(f"timeout {PATIENCE} bash -ec {shlex.quote(command)}", check=False)
        if done.rc:
            how = f"hung for {PATIENCE} s" if done.rc == 124 else f"exited {done.rc}"
            raise Fault(f"`{command}` {how}\n{done.stdout}{done.stderr}")
        return done.stdout

    def changed(self, *queues: str, **values: int) -> Config:
        """The config with new versions of some programs."""
        new = {queue: replace(self.config[queue], tries=next(self._tries), **values) for queue in queues}
        return {**self.config, **new}

    def deploy(self) -> None:
        self.release = self._install()
        self._releases.add(self.release)

    def start(
        self,
        playbook: str,
        config: Config | None = None,
        path: str = "current",
        worker: Mapping = {},
        **variables: object,
    ) -> Run:
        """Start a playbook. `worker` has further keys for every program."""
        config = config or self.config
        common = {"timeout": RETRY_AFTER - 5, "sleep": 0.3, "backoff": 1, **worker}
        workers = [{"name": queue, "queue": queue, **vars(program), **common} for queue, program in config.items()]
        for each in workers:  # by turns, so that every step meets both ways to be idle
            each["instant_pickup"] = each["tries"] % 3 > 0
        for each in (each for each in workers if SPARES[each["name"]]):
            each["max_processes"] = each["processes"] + SPARES[each["name"]]
        for queue in set(QUEUES) - self.stopped:
            self._ceilings[queue] = max(self._ceilings[queue], config[queue].processes + SPARES[queue])
        app = {"name": APP, "path": f"/srv/{APP}/{path}", "workers": workers, "scheduler": True}
        variables["queue_workers_apps"] = [{**app, "daemons": [{"name": "daemon", "command": "soak:daemon"}]}]
        variables["queue_workers_alert_url"] = self.receiver.url("alerts")
        self.figures["playbook runs"] += 1
        return self.server.start_play(f"stoker.laravel.{playbook}", variables)

    def apply(self, playbook: str, config: Config | None = None, **variables: object) -> PlayResult:
        """Run a playbook that must pass, and check that its exit status was true."""
        result = passed(self.start(playbook, config, **variables))
        self.confirm(f"{playbook} exited 0", config)
        return result

    def status(self, broken: str = "") -> bool:
        """Whether status says healthy, which must be true. `broken` is a harm that the process table does not show."""
        file = self.server.folder / "status.json"
        file.unlink(missing_ok=True)
        result = finished(self.start("status", queue_status_report=str(file)))
        if not file.exists():
            raise Fault(f"status wrote no report:\n{result.output}")
        report = json.loads(file.read_text())
        if report["healthy"] != (result.rc == 0):
            raise Fault(f"status exited {result.rc}, but its report has healthy: {report['healthy']}")
        wrong = broken or self.differences(self.look())
        if report["healthy"] and wrong:
            raise Fault(f"status said healthy, but {wrong}:\n{result.output}")
        if report["healthy"] or wrong:
            self.figures[f"status rightly {'unhealthy' if wrong else 'healthy'}"] += 1
        else:
            apps = report["hosts"][self.server.hostname]["apps"] or []
            errors = {each["id"] for app in apps for each in app["findings"] if each["severity"] == "error"}
            self.figures[f"status unhealthy with all workers in place ({', '.join(sorted(errors))})"] += 1
        return report["healthy"]

    # What the soak checks

    def look(self) -> Look:
        """Check what must hold at every moment."""
        look = self._probe.look()
        faults = self.jobs.faults(look, self._ceilings, self._releases)
        for queue, ceiling in self._ceilings.items():
            pids = [worker.pid for worker in look.of(queue)]
            if len(pids) > ceiling:
                faults.append(f"{queue} has {len(pids)} workers where {ceiling} may run: {pids}")
        if look.daemons[1:]:
            faults.append(f"{len(look.daemons)} daemons run at once")
        if faults:
            raise Fault("\n".join(faults))
        return look

    def differences(self, look: Look, config: Config | None = None) -> str:
        """How the workers differ from what should run; empty if they do not."""
        found = [] if look.daemons == (self.release,) else [f"the daemon runs in {look.daemons}, not {self.release}"]
        for queue, program in (config or self.config).items():
            least, most = (0, 0) if queue in self.stopped else (program.processes, program.processes + SPARES[queue])
            if not least <= len(look.of(queue)) <= most:
                found.append(f"{queue} has {len(look.of(queue))} workers, not {least} to {most}")
            for worker in look.of(queue):
                if not worker.supervisor:
                    found.append(f"worker {worker.pid} runs outside Supervisor")
                if worker.tries != program.tries:
                    found.append(f"worker {worker.pid} has --tries={worker.tries}, not {program.tries}")
                if worker.release != self.release:
                    found.append(f"worker {worker.pid} runs in {worker.release}, not {self.release}")
        return "; ".join(found)

    def confirm(self, claim: str, config: Config | None = None) -> Look:
        """Check that exactly `config` runs at this moment, and allow nothing else from now on."""
        look = self.look()
        if wrong := self.differences(look, config):
            raise Fault(f"{claim}, but {wrong}")
        self.config = config or self.config
        self._ceilings = {
            queue: 0 if queue in self.stopped else self.config[queue].processes + SPARES[queue] for queue in QUEUES
        }
        self.figures["looks with a spare awake"] += any(
            len(look.of(each)) > self.config[each].processes for each in QUEUES
        )
        self._releases = {self.release}
        return look

    def check_progress(self, look: Look) -> None:
        for queue in QUEUES:
            if queue in self.stopped:
                self._in_place_since[queue] = float("inf")
                continue
            self._in_place_since[queue] = min(self._in_place_since[queue], look.time)
            if look.time - max(self._in_place_since[queue], self.jobs.last_start.get(queue, 0)) > STALL:
                raise Fault(f"the workers of {queue} have started no job for {STALL} s")

    def must_be_told(self, harm: str, naming: str = "") -> None:
        """The second check: a harm that the ledger shows has raised an alert, and status is red.

        An alert that is still open counts, as an effect is not told apart from its cause.
        """
        deadline = time.monotonic() + TOLD_WITHIN
        while not any(naming in text for text in self._open_alerts()):
            if time.monotonic() > deadline:
                raise Fault(f"{harm}, and no alert has told of {naming or 'it'} within {TOLD_WITHIN} s")
            time.sleep(1)
        self.status(broken=harm)
        self.figures["harms that were told"] += 1

    def _open_alerts(self) -> list[str]:
        alerts = [text for text in self.receiver.texts("alerts") if "NOTICE on" not in text]
        return list(takewhile(lambda text: "RESOLVED on" not in text, reversed(alerts)))

    def wait_until(self, wrong: Callable[[Look], str]) -> Look:
        """Keep looking, and so checking, until `wrong` has nothing to say."""
        deadline = time.monotonic() + PATIENCE
        while complaint := wrong(look := self.look()):
            if time.monotonic() > deadline:
                raise Fault(f"after {PATIENCE} s, {complaint}")
            time.sleep(0.5)
        return look

    def recover(self, at_work_since: float | None = None) -> None:
        """Wait until all workers are back by themselves and, given a time, have each started a job after it."""

        def idle(look: Look) -> str:
            starts = {pid: attempt.start for pid, attempt in self.jobs.last_of_worker.items()}
            pids = [worker.pid for worker in look.workers if starts.get(worker.pid, 0) < at_work_since]
            return f"the workers {pids} have started no job" if pids else ""

        if at_work_since:
            self.server.sh(f"touch {STORAGE}/rush")
            look = self.wait_until(lambda look: self.differences(look) or idle(look))
            self.server.sh(f"rm {STORAGE}/rush")
        else:
            look = self.wait_until(self.differences)
        self._in_place_since = dict.fromkeys(QUEUES, look.time)

    def drain(self) -> None:
        """End the load, and wait until the store is empty: nothing can then run again."""
        ended = float(self.server.sh(f"touch {STORAGE}/enough; sleep 1; date +%s.%N").stdout)
        self.wait_until(
            lambda look: f"the store holds {sorted(look.pending)}" if look.pending or look.listed < ended else ""
        )

    def check_remains(self) -> None:
        """Check what can be judged only after the drain."""
        remains = Remains(**json.loads(self.server.artisan(APP, "soak:remains").stdout))
        if faults := self.jobs.needless_throws() + remains.faults(self.server.ledger(APP)):
            raise Fault("\n".join(faults))


def finished(run: Run) -> PlayResult:
    try:
        return run.wait(2 * PATIENCE)
    except TimeoutError:
        raise Fault(f"a run hung for {2 * PATIENCE} s") from None


def passed(run: Run) -> PlayResult:
    result = finished(run)
    if result.rc:
        raise Fault(f"a run that should pass exited {result.rc}:\n{result.output}")
    return result


def failed(run: Run, what: str) -> None:
    result = finished(run)
    if not result.rc:
        raise Fault(f"{what} exited 0:\n{result.output}")
