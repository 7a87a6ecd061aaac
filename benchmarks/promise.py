"""The promise under load: the long fault run, a short job's wait during a change, and an outage."""

import time

from benchmarks.cases import PLAIN
from harness import Server, wait_for
from harness.faults import APP, DRIVERS, ENV, RETRY_AFTER, FaultRun

Table = list[tuple[str, ...]]
LONG_JOB = 30
OUTAGES = (6, 2 * RETRY_AFTER)


def faults() -> Table:
    """Two rounds of every disruption."""
    with Server.start() as server:
        tallies = FaultRun(server, batch=80, slow=10).run(rounds=2)
    rows = [(driver, *map(str, vars(tally).values())) for driver, tally in tallies.items()]
    if any(tally.harmed for tally in tallies.values()):
        raise RuntimeError(f"The promise was broken: {tallies}")
    return [("Driver", "Jobs", "Lost", "Cut short", "Repeated", "Interrupted"), *rows]


def wait() -> Table:
    """A short job is queued each half second while a change drains a program of two, one of them in a long job."""
    rows: Table = [("Playbook", f"Longest wait of a short job beside one of {LONG_JOB} s")]
    for label, playbook in (("Collection", "site.yml"), ("Plain", PLAIN)):
        with Server.start() as server:
            server.deploy(APP)
            server.play(playbook, _two_workers(60)).ok()
            server.wait_for_jobs(APP, server.dispatch(APP, seconds=LONG_JOB), "start")
            run, queued = server.start_play(playbook, _two_workers(70)), {}
            while run.running:
                [job] = server.dispatch(APP)
                queued[job] = time.time()
                time.sleep(0.5)
            run.wait().ok()
            starts = [entry for entry in server.wait_for_jobs(APP, queued) if entry.event == "start"]
            rows.append((label, f"{max(entry.time - queued.get(entry.id, entry.time) for entry in starts):.1f} s"))
    return rows


def _two_workers(timeout: int) -> dict[str, object]:
    worker = {"name": "worker", "queue": "default", "processes": 2, "timeout": timeout}
    return {"queue_workers_apps": [{"name": APP, "path": f"/srv/{APP}/current", "workers": [worker]}]}


def outage() -> Table:
    """The store of the cache and of the redis queue stops as jobs end, for less than `retry_after` and for more."""
    rows = [row for seconds in OUTAGES for row in _outage(seconds)]
    return [("Outage", "Driver", "Jobs", "Lost", "Repeated", "At work again after"), *rows]


def _outage(seconds: int) -> Table:
    with Server.start() as server:
        run = FaultRun(server, batch=80, slow=5, env={**ENV, "CACHE_STORE": "redis"})
        run.load()
        server.sh(f"systemctl stop {server.store}")
        time.sleep(seconds)
        server.sh(f"systemctl start {server.store}")
        back = time.time()
        probes = {driver: server.dispatch(APP, connection=driver) for driver in DRIVERS}
        tallies = run.tally()
        wait_for(lambda: {process.state for process in server.processes().values()} == {"RUNNING"}, 120)
        ledger = server.ledger(APP)
    rows: Table = []
    for driver, tally in tallies.items():
        jobs = set(run.jobs[driver] + probes[driver])
        starts = [entry.time for entry in ledger if entry.id in jobs and entry.event == "start"]
        healed = min(start for start in starts if start > back) - back
        rows.append((f"{seconds} s", driver, *map(str, (tally.jobs, tally.lost, tally.repeated)), f"{healed:.0f} s"))
    return rows
