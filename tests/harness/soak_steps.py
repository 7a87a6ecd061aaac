"""What the soak does to its server. To add a step, write a function that leaves `Site` knowing what should run."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from harness.playbook import Run
from harness.soak_probe import APP, STORAGE, Worker
from harness.soak_site import PATIENCE, QUEUES, RETRY_AFTER, Config, Fault, Program, Site, failed, finished, passed

WATCHDOG = "queue-workers-watchdog"
IN_HISTORY_WITHIN = 5
STALLED = 12  # seconds in which no job has ended
_VALKEY = "$(command -v valkey-cli redis-cli | head -1) config set min-replicas-to-write {}"
_POSTGRESQL = (
    "cd /; runuser -u postgres -- psql -c 'set default_transaction_read_only = off' "
    "-c 'alter system set default_transaction_read_only = {}' -c 'select pg_reload_conf()'"
)
READ_ONLY = {
    **dict.fromkeys(("valkey", "redis"), (_VALKEY.format(1), _VALKEY.format(0))),
    "mariadb": ("mariadb -e 'set global read_only = 1'", "mariadb -e 'set global read_only = 0'"),
    "postgresql": (_POSTGRESQL.format("on"), _POSTGRESQL.format("off")),
}
Action = Callable[[Site, Random], None]


@dataclass(frozen=True)
class Step:
    """`weight` is its share of the draws."""

    action: Action
    weight: int


class Skipped(Exception):
    """The step does not apply to this server."""


STEPS: dict[str, Step] = {}
# What an operator does on any day. None of it may cause an alert.
ORDINARY = {
    "change",
    "scale",
    "no-change",
    "deploy",
    "stop",
    "start",
    "unsafe-timeout",
    "mistyped-path",
    "crashing-change",
}
ORDINARY |= {"two-changes", "change-and-deploy", "change-and-stop", "restart-supervisor", "reboot"}


def step(weight: int) -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        STEPS[action.__name__.replace("_", "-")] = Step(action, weight)
        return action

    return register


# Changes


@step(6)
def change(site: Site, random: Random) -> None:
    config = site.changed(*random.sample(QUEUES, random.randint(1, 2)))
    site.change_seconds = site.apply("site", config).seconds


@step(6)
def scale(site: Site, random: Random) -> None:
    """Only `processes` changes."""
    queue = random.choice(QUEUES)
    program = site.config[queue]
    processes = random.choice([number for number in (1, 2, 3) if number != program.processes])
    site.apply("site", {**site.config, queue: Program(processes, program.tries)})


@step(2)
def no_change(site: Site, _: Random) -> None:
    before = site.look().workers
    site.apply("site")
    _untouched(site, before, "a run with no change")


@step(6)
def deploy(site: Site, random: Random) -> None:
    """The hook comes before, during or after the watchdog's own restart."""
    site.deploy()
    time.sleep(random.choice([0, 0, 1, 4]))
    site.apply("restart")


@step(2)
def stop(site: Site, random: Random) -> None:
    queue = _to_stop(site, random)
    passed(site.start("control", queue_control_action="stop", queue_workers_only=f"{APP}-{queue}"))
    site.stopped.add(queue)
    site.confirm("control stop exited 0")


@step(5)
def start(site: Site, _: Random) -> None:
    if not site.stopped:
        raise Skipped
    site.stopped.clear()
    site.apply("control", queue_control_action="start")


@step(1)
def stop_by_hand(site: Site, random: Random) -> None:
    site.sh(f"supervisorctl stop '{APP}-{_victim(site, random).queue}:*'")
    site.status()
    site.apply("site")


# Bad changes


@step(2)
def unsafe_timeout(site: Site, _: Random) -> None:
    _refused(site, "a timeout equal to retry_after", worker={"timeout": RETRY_AFTER})


@step(2)
def mistyped_path(site: Site, _: Random) -> None:
    _refused(site, "a path that does not exist", path="curent")


@step(2)
def crashing_change(site: Site, _: Random) -> None:
    failed(site.start("site", site.changed(*QUEUES), worker={"environment": {"CRASH": "1"}}), "a change that crashes")
    site.sh(f"rm {STORAGE}/crashed")  # missing if the change was refused, and so never put to the test
    site.confirm("a change that crashes must be rolled back")


@step(2)
def broken_deploy(site: Site, _: Random) -> None:
    before = site.look().workers
    site.server.deploy(APP, files={"config/queue.php": "<?php throw new Exception('A broken release.');"})
    failed(site.start("restart"), "a restart into a release that cannot boot")
    site.server.activate(APP, site.release)
    site.recover()
    _untouched(site, before, "a refused restart")


# Runs that are killed, or meet


@step(4)
def killed_run(site: Site, random: Random) -> None:
    """On the controller, and half of the time on the server too. The next run completes the change."""
    run, config = _in_a_change(site, random)
    run.kill()
    if random.random() < 0.5:
        site.server.kill_runs(check=False)
    site.look()
    site.apply("site", config)


@step(1)
def supervisor_restart_in_change(site: Site, random: Random) -> None:
    """The run may fail, but not pass falsely."""
    run, config = _in_a_change(site, random)
    site.sh("systemctl restart supervisor")
    if finished(run).rc == 0:
        site.wait_until(lambda look: site.differences(look, config))
    site.apply("site", config)


@step(2)
def two_changes(site: Site, random: Random) -> None:
    """Either may come last, but then all of it runs."""
    configs = [site.changed(*QUEUES, processes=random.randint(1, 3)) for _ in range(2)]
    _together(random, *(lambda config=config: site.start("site", config) for config in configs))
    look = site.look()
    site.confirm("two changes exited 0", min(configs, key=lambda config: len(site.differences(look, config))))


@step(2)
def change_and_deploy(site: Site, random: Random) -> None:
    config = site.changed(random.choice(QUEUES))
    site.deploy()
    _together(random, lambda: site.start("site", config), lambda: site.start("restart"))
    site.confirm("a change and a restart exited 0", config)


@step(1)
def change_and_stop(site: Site, random: Random) -> None:
    config, queue = site.changed(*QUEUES), _to_stop(site, random)
    stop = {"queue_control_action": "stop", "queue_workers_only": f"{APP}-{queue}"}
    _together(random, lambda: site.start("site", config), lambda: site.start("control", **stop))
    site.stopped.add(queue)
    site.confirm("a change and a stop exited 0", config)


# Accidents. The server must recover by itself.


@step(10)
def kill_worker(site: Site, random: Random) -> None:
    pid = _victim(site, random).pid
    site.jobs.worker_killed(pid, *_kill(site, pid))
    site.wait_until(lambda _: ", ".join(f"{job} has not started again" for job in site.jobs.awaited()))
    site.recover()


@step(3)
def exit_in_job(site: Site, random: Random) -> None:
    _run_dying_job(site, random, "exit")


@step(3)
def exhaust_memory(site: Site, random: Random) -> None:
    _run_dying_job(site, random, "memory")


@step(7)
def kill_launcher(site: Site, random: Random) -> None:
    _kill(site, _victim(site, random).parent)
    site.recover()


@step(4)
def kill_supervisord(site: Site, random: Random) -> None:
    _kill(site, _victim(site, random).supervisor)
    site.recover()


@step(5)
def kill_watchdog(site: Site, _: Random) -> None:
    def main_pid() -> int:
        return int(site.sh(f"systemctl show --value -p MainPID {WATCHDOG}"))

    if site.server.sh(f"systemctl cat {WATCHDOG}", check=False).rc:
        raise Skipped
    before, pid = site.look().workers, main_pid()
    if not pid:
        raise Fault("the watchdog does not run")
    _kill(site, pid)
    site.wait_until(lambda _: "the watchdog is not back" if main_pid() in {0, pid} else "")
    _untouched(site, before, "a kill of the watchdog")


@step(6)
def restart_supervisor(site: Site, _: Random) -> None:
    site.sh("systemctl restart supervisor")
    site.recover()


@step(4)
def restart_store(site: Site, _: Random) -> None:
    _bring_store_back(site, f"systemctl restart {site.store.unit}")


@step(3)
def restart_both(site: Site, _: Random) -> None:
    """As needrestart does after an update of libc."""
    _bring_store_back(site, f"systemctl restart {site.store.unit} supervisor")


@step(3)
def outage(site: Site, _: Random) -> None:
    _keep_store_down(site, 6)


@step(1)
def long_outage(site: Site, _: Random) -> None:
    """It outlasts the timeout and the reservation of every job that it meets."""
    _keep_store_down(site, RETRY_AFTER + 2)


@step(2)
def reboot(site: Site, _: Random) -> None:
    """It excuses nothing: the store must outlast the jobs."""
    started = time.monotonic()
    site.server.reboot(timeout=PATIENCE)
    if time.monotonic() - started > PATIENCE:
        raise Fault(f"a reboot took over {PATIENCE} s")
    site.recover(at_work_since=time.time())


# Silent faults. Every process stays up, and the soak mends the fault once it has been told of it.


@step(1)
def failing_class(site: Site, random: Random) -> None:
    """Among the good jobs of the load. Eleven are most of a class's last twenty, whatever went before."""
    queue = random.choice([queue for queue in QUEUES if queue not in site.stopped])
    site.server.sh(f"touch {STORAGE}/doomed")
    jobs = {site.server.artisan(APP, "soak:dispatch", queue, "doomed").stdout.strip() for _ in range(11)}
    site.wait_until(lambda _: ", ".join(f"{job} has not failed" for job in jobs - site.jobs.given_up))
    time.sleep(IN_HISTORY_WITHIN)  # the alert of an earlier such step may still be open
    site.must_be_told("the jobs of one class are given up", naming="DoomedJob")
    site.server.sh(f"rm {STORAGE}/doomed")
    retry = {"queue_failed_jobs_action": "retry", "queue_failed_jobs_class": "DoomedJob"}
    passed(site.start("failed_jobs", queue_failed_jobs_confirm="retry", **retry))
    site.wait_until(lambda _: ", ".join(f"{job} has not ended" for job in jobs - site.jobs.ended))


@step(1)
def read_only_store(site: Site, _: Random) -> None:
    commands = next(each for name, each in READ_ONLY.items() if site.store.unit.startswith(name))
    _stall(site, "the store refuses writes", *commands)


@step(1)
def frozen_store(site: Site, _: Random) -> None:
    """Only Redis: a job that writes its row to a frozen database would rightly be killed at its timeout."""
    if site.store.env["QUEUE_CONNECTION"] != "redis":
        raise Skipped
    _stall(site, "the store is frozen", *(f"systemctl kill -s {name} {site.store.unit}" for name in ("STOP", "CONT")))


@step(1)
def forgotten_maintenance(site: Site, _: Random) -> None:
    artisan = f"runuser -u {APP} -- php /srv/{APP}/current/artisan"
    _stall(site, "the app is in maintenance mode", f"{artisan} down", f"{artisan} up")


def _stall(site: Site, harm: str, begin: str, end: str) -> None:
    since = float(site.sh(f"date +%s.%N; {begin} >&2"))
    site.wait_until(lambda look: "jobs still end" if look.time - max(since, site.jobs.last_end) < STALLED else "")
    site.must_be_told(f"no job ends, as {harm}")
    until = float(site.sh(f"{end} >&2; date +%s.%N"))
    site.jobs.store_down(since, until)
    site.recover(at_work_since=until)


def _untouched(site: Site, before: tuple[Worker, ...], what: str) -> None:
    now = set(site.look().workers)
    stayed = Counter(worker.queue for worker in now.intersection(before))  # a spare may leave at any time
    if gone := [worker for worker in set(before) - now if stayed[worker.queue] < site.config[worker.queue].processes]:
        raise Fault(f"{what} ended the workers {sorted(worker.pid for worker in gone)}")


def _refused(site: Site, what: str, **slip: object) -> None:
    before = site.look().workers
    failed(site.start("site", site.changed(*QUEUES), **slip), what)
    _untouched(site, before, what)


def _to_stop(site: Site, random: Random) -> str:
    """One program always runs."""
    return random.choice(sorted(site.stopped) or QUEUES)


def _in_a_change(site: Site, random: Random) -> tuple[Run, Config]:
    config = site.changed(*QUEUES, processes=random.randint(1, 3))
    run = site.start("site", config)
    time.sleep(site.change_seconds * random.uniform(0.2, 0.9))
    return run, config


def _together(random: Random, *starters: Callable[[], Run]) -> None:
    first, second = random.sample(starters, 2)
    runs = [first()]
    time.sleep(random.uniform(0, 1.5))
    runs.append(second())
    for run in runs:
        finished(run)
    for run in runs:
        passed(run)


def _victim(site: Site, random: Random) -> Worker:
    return random.choice(sorted(site.look().workers, key=lambda worker: (worker.queue, worker.pid)))


def _kill(site: Site, pid: int) -> tuple[float, float]:
    """Return the times between which the process died."""
    gone = f"while ps -o state= -p {pid} | grep -qv Z; do sleep 0.02; done"
    earliest, latest = site.sh(f"date +%s.%N; kill -KILL {pid} || ! test -e /proc/{pid}; {gone}; date +%s.%N").split()
    return float(earliest), float(latest)


def _run_dying_job(site: Site, random: Random, kind: str) -> None:
    """The other program must keep its workers."""
    before = site.look().workers
    queue = random.choice([queue for queue in QUEUES if queue not in site.stopped])
    job = site.server.artisan(APP, "soak:dispatch", queue, kind).stdout.strip()
    site.wait_until(lambda _: "" if job in site.jobs.ended else f"{job} has not ended")
    site.recover()
    _untouched(site, tuple(worker for worker in before if worker.queue != queue), f"the death of {job}")


def _keep_store_down(site: Site, seconds: float) -> None:
    site.sh(f"systemctl stop {site.store.unit}")
    until = time.monotonic() + seconds
    site.status(broken="the store is down")
    site.wait_until(lambda _: "the outage lasts" if time.monotonic() < until else "")
    _bring_store_back(site, f"systemctl start {site.store.unit}")


def _bring_store_back(site: Site, command: str) -> None:
    """Only the time in which systemd had the store's unit down counts as its outage."""
    show = f"systemctl show --timestamp=us+utc --value {site.store.unit} -p"
    times = f'for edge in Exit Enter; do date -d "$({show} Active${{edge}}Timestamp)" +%s.%N; done'
    since, until = map(float, site.sh(f"{command}; {times}").split())
    if since >= until:
        raise RuntimeError(f"systemd does not know when {site.store.unit} was down.")
    site.jobs.store_down(since, until)
    # A worker may notice the outage, and exit, only at its next poll.
    site.recover(at_work_since=until)
