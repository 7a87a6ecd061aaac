"""A timeout is hard, and a job whose timeout no validation could see runs once."""

import time
from functools import partial

import pytest

from harness.apps import DRIVERS, RETRY_AFTER, SHORT, SHORT_ENV, together, worker

FOREVER = 600
LONG_ENV = {"DB_QUEUE_RETRY_AFTER": 660}
OUTLASTING = RETRY_AFTER + 3
POOLS = [("slow", "database"), ("slow", "redis"), ("slowapi", "redis")]
JOBS = {
    "crash": {"job": "CrashingJob", "timeout": 0},
    "retried": {"job": "RetriedJob", "work": "socket", "seconds": FOREVER},
    "socket": {"work": "socket", "seconds": FOREVER},
    "fails": {"job": "FailsOnTimeoutJob", "work": "socket", "seconds": FOREVER},
    "fork": {"work": "fork", "seconds": FOREVER},
    "child": {"child": FOREVER},
    "long": {"seconds": OUTLASTING, "timeout": 60},
    "endless": {"seconds": OUTLASTING, "timeout": 0},
}
SLOW_BOOT = f"sleep({RETRY_AFTER});"
SLOW_COUNT = "spl_autoload_register(fn ($class) => strpos($class, 'AttemptsExceeded') && sleep(4), true, true);"
each_pool = pytest.mark.parametrize(("app", "connection"), POOLS)


@pytest.fixture(scope="module", autouse=True)
def _site(apps):
    workers = [
        *(worker(name, processes=6, **SHORT) for name in DRIVERS),
        worker("stand-in", retry_after=RETRY_AFTER, **SHORT),
    ]
    together(
        lambda: apps.add("slow", SHORT_ENV, workers=workers, follow_deploys=False),
        lambda: apps.add("slowapi", SHORT_ENV | {"HORIZON_PROCESSES": 9}, horizon=True),
    )
    apps.play("site").ok()


@pytest.fixture(scope="module")
def jobs(server):
    """Every kind of job in every pool, all at once."""

    kinds = JOBS | {"long": JOBS["long"] | {"queue": "forwarded" if server.image.laravel >= 13 else None}}

    def dispatch(app, connection):
        return {kind: server.dispatch(app, connection=connection, **each)[0] for kind, each in kinds.items()}

    server.dispatch("slow", connection="stand-in", timeout=60)
    return dict(zip(POOLS, together(*(partial(dispatch, *pool) for pool in POOLS)), strict=True))


def wait_for_failure(apps, app, job):
    return apps.server.wait_for(lambda: [row for row in apps.failed(app).splitlines() if job in row], 120)


@each_pool
@pytest.mark.parametrize(("kind", "attempts"), [("socket", 1), ("fails", 1), ("retried", 2)])
def test_a_blocked_job_is_ended_and_its_attempt_counts(apps, server, jobs, app, connection, kind, attempts):
    job = jobs[app, connection][kind]
    [row] = wait_for_failure(apps, app, job)
    assert server.ledger(app).events(job) == ["start"] * attempts
    assert not any(map(apps.lives, apps.pids(app, job)))
    assert "has timed out" in row or kind != "fails" or server.image.laravel < 10  # a worker may fail it first


@each_pool
@pytest.mark.parametrize("kind", ["fork", "child"])
def test_a_child_ends_with_its_worker(apps, server, jobs, app, connection, kind):
    job = jobs[app, connection][kind]
    wait_for_failure(apps, app, job)
    [child] = apps.pids(app, job, "child-start")
    server.wait_for(lambda: not apps.lives(child))


@each_pool
@pytest.mark.parametrize("kind", ["long", "endless"])
def test_a_timeout_that_was_set_at_dispatch_runs_once(apps, server, jobs, app, connection, kind):
    job = jobs[app, connection][kind]
    assert server.wait_for_jobs(app, [job]).events(job) == ["start", "end"]
    assert job not in apps.failed(app)


@each_pool
def test_a_crash_does_not_leave_a_job_with_its_extended_reservation(server, jobs, app, connection):
    job = jobs[app, connection]["crash"]
    assert server.wait_for_jobs(app, [job]).events(job) == ["start", "start", "end"]


@pytest.mark.usefixtures("jobs")
def test_the_log_and_status_name_the_jobs(apps):
    found = apps.findings()
    for app in apps.apps:
        for text in (found[app]["job-killed"], apps.log(app)):
            assert r"was killed in App\Jobs\RetriedJob, which ran past its timeout of 4 s" in text
            assert r"died in the middle of App\Jobs\CrashingJob" in text
        assert r"App\Jobs\LedgerJob ran with timeout 60 s" in found[app]["reservation-extended"]
        assert r"App\Jobs\LedgerJob ran with no timeout" in found[app]["reservation-extended"]
    assert r"slow-stand-in App\Jobs\LedgerJob ran with timeout 60 s" in found["slow"]["reservation-too-short"]


@pytest.mark.parametrize("delay", [SLOW_COUNT, SLOW_BOOT], ids=["has counted it", "has booted"])
def test_an_attempt_counts_when_the_job_is_due_again_before_the_closer(apps, server, delay):
    server.write("/srv/slow/current/worker.php", f"<?php {delay}")
    for job in [server.dispatch("slow", connection=driver, **JOBS["fails"])[0] for driver in DRIVERS]:
        wait_for_failure(apps, "slow", job)
        assert server.ledger("slow").events(job) == ["start"]
    server.sh("rm /srv/slow/current/worker.php")


def test_a_job_that_runs_while_retry_after_is_lowered_runs_once(apps, server):
    apps.add(
        "lowered",
        workers=[worker("database", processes=2, timeout=600, stopwaitsecs=700)],
        env=LONG_ENV,
        follow_deploys=False,
    )
    apps.play("site", "lowered").ok()
    job = apps.running("lowered")
    apps.deploy("lowered", SHORT_ENV)
    apps.apps["lowered"]["workers"] = [worker("database", processes=2, **SHORT)]
    site = apps.start("site", "lowered")
    held = "import sqlite3; print(*sqlite3.connect('database.sqlite', 60).execute('select reserved_at from jobs'))"
    look = partial(server.sh, f'cd /srv/lowered/shared/storage; python3 -c "{held}"', user="lowered")
    times_out = server.ledger("lowered")[0].time + 600
    server.wait_for(lambda: int(look().stdout.strip("(,)\n")) + RETRY_AFTER > times_out, 120, "a longer reservation")
    assert apps.finish("lowered", job).events(job) == ["start", "end"]
    site.wait().ok()
    assert job not in apps.failed("lowered")


def test_a_drain_outlasts_stopwaitsecs_and_names_what_was_killed(apps, server):
    waiting = [(app, apps.running(app, connection=connection, timeout=FOREVER)) for app, connection in POOLS]
    hung = apps.running("slow", "LedgerJob", work="socket", seconds=FOREVER, timeout=FOREVER)
    stop = apps.start("control", *apps.apps, queue_control_action="stop")
    for app, job in [*waiting, ("slow", hung)]:
        apps.wait_for_stop_request(app, job)
    apps.set_limit("slow", hung, 1)
    time.sleep(SHORT["stopwaitsecs"] + 1)
    for app, job in waiting:
        assert apps.finish(app, job).events(job) == ["start", "end"]
    assert r"was killed in App\Jobs\LedgerJob" in " ".join(stop.wait().ok().output.split())
    assert server.ledger("slow").events(hung) == ["start"]


def test_a_poll_that_hangs_is_ended(apps, server):
    apps.play("control", "slow", queue_control_action="start").ok()
    cli = f"{server.store.removesuffix('-server')}-cli"
    lock = "import sqlite3, time; db = sqlite3.connect('database.sqlite', 60); db.execute('begin exclusive')"
    server.sh(f'cd /srv/slow/shared/storage; systemd-run -d --uid=slow -u lock python3 -c "{lock}; time.sleep(600)"')
    server.sh(f"{cli} client pause 600000 write")
    try:
        for driver in DRIVERS:
            line = f"slow-{driver}_00 was killed, as a poll of its queue hung"
            server.wait_for(lambda line=line: line in apps.log("slow"), 60)
    finally:
        server.sh(f"{cli} client unpause; systemctl stop lock")
    for driver in DRIVERS:
        server.wait_for_jobs("slow", server.dispatch("slow", connection=driver))
