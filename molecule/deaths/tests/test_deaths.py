"""An attempt whose worker dies is closed at once: retry_after is far longer than any of these tests waits."""

import time
from functools import partial

import pytest

from harness import scripted
from harness.apps import RECORDS, WATCHDOG, together, worker
from harness.scripted import dispatch, job, open_gates, stories, wait_until_empty

ENV = {"DB_QUEUE_RETRY_AFTER": 900, "REDIS_QUEUE_RETRY_AFTER": 900}
POOLS = [("shop", "database"), ("shop", "redis"), ("api", "redis")]
HORIZON_WORKERS = 9  # One that dies twice may rest for a minute, so there are enough to outlast the deaths.
TIMEOUT = 10  # A job may wait for a core, and for the database that another has locked, before its first line.
RETRIED, FAILED = "start start end", "start failed"
# Each job's deeds and properties, and what it must have recorded in the end.
JOBS = {
    "killed": ("seeChild !detach !die:kill", {}, RETRIED),
    "exits": ("seeChild !detach !die:exit", {}, RETRIED),
    "fatal": ("!die:memory", {}, RETRIED),
    "times-out": ("seeChild !detach !sleep:600", {"timeout": TIMEOUT}, RETRIED),
    "blocks": ("seeChild !detach !block:600", {"timeout": TIMEOUT}, RETRIED),
    "nested": ("runLocked", {}, RETRIED),
    "last-try": ("die:kill", {"tries": 1}, FAILED),
    "no-exception": ("!die:kill", {"maxExceptions": 1}, RETRIED),
    "one-exception": ("block:600", {"timeout": TIMEOUT, "maxExceptions": 1}, FAILED),
    "counted-once": ("!sleep:600", {"timeout": TIMEOUT, "maxExceptions": 2}, RETRIED),
    "fails-in-transaction": (
        f"sleep:{TIMEOUT - 2} begin sleep:600",
        {"timeout": TIMEOUT, "failOnTimeout": True},
        FAILED,
    ),
    "times-out-loading": ("loadDriver:600", {"timeout": TIMEOUT, "failOnTimeout": True}, FAILED),
    "dies-in-failed": ("throw", {"tries": 1, "crashesInFailed": True}, FAILED),
}
THROWING_WORKER = """<?php
class ThrowingWorker extends Illuminate\\Queue\\Worker {
    public static $killOnTimeout = false;
    public function kill(...$arguments) { throw new RuntimeException('The job has timed out.'); }
}
app()->extend('queue.worker', fn () => new ThrowingWorker(
    app('queue'), app('events'), app(Illuminate\\Contracts\\Debug\\ExceptionHandler::class), fn () => false));
"""
each_pool = pytest.mark.parametrize(("app", "connection"), POOLS)


@pytest.fixture(scope="module", autouse=True)
def _site(apps):
    workers = [worker(name, processes=6, backoff=[0]) for name in ("database", "redis")]
    horizon = {"HORIZON_PROCESSES": HORIZON_WORKERS, "CACHE_STORE": "redis"}
    together(
        lambda: apps.add("shop", ENV, scripted.FILES, workers=workers),
        lambda: apps.add("api", ENV | horizon, scripted.FILES, horizon=True),
    )
    apps.play("site").ok()


@pytest.fixture(scope="module")
def _deaths(apps):
    def run(app, connection):
        jobs = []
        for kind, (deeds, properties, _) in JOBS.items():
            name = f"{connection}-{kind}"
            jobs.append(job(name, deeds, **{"lock": name, "tries": 2, **properties}))
        dispatch(apps, app, jobs, connection)
        wait_until_empty(apps, app, connection, timeout=240)

    together(*(partial(run, *pool) for pool in POOLS))
    apps.server.wait_for(lambda: not apps.server.sh(f"ls {RECORDS}/*/*.died", check=False).stdout)


@each_pool
@pytest.mark.usefixtures("_deaths")
def test_each_death_counts_as_in_laravel_and_leaves_no_lock_or_child(apps, server, app, connection):
    expected = {f"{connection}-{kind}": story for kind, (_, _, story) in JOBS.items()}
    assert stories(apps, app, expected) == expected
    assert server.ledger(app).events(f"{connection}-nested-inner") == RETRIED.split()
    assert set(scripted.failed(apps, app)) & set(expected) == {name for name in expected if expected[name] == FAILED}
    dispatch(apps, app, [job(f"after-{name}", lock=name) for name in expected], connection)
    server.wait_for_jobs(app, [f"after-{name}" for name in expected], timeout=120)


@pytest.mark.usefixtures("_deaths")
def test_a_job_that_laravel_times_out_is_named(apps):
    dispatch(apps, "shop", [job("named", "sleep:600", "UniqueScriptedJob", timeout=2, tries=1)])
    named = r"was killed in App\Jobs\UniqueScriptedJob, which ran past its timeout of 2 s"
    apps.server.wait_for(lambda: named in apps.log("shop"))
    assert named in apps.findings("shop")["shop"]["job-killed"]


def test_the_backoff_and_retry_until_hold(apps, server):
    def check(app, connection):
        slow, late = f"{connection}-backoff", f"{connection}-late"
        until = int(time.time()) + 20
        jobs = [job(late, "gate die:kill", retryUntil=until), job(slow, "!die:kill", tries=2, backoff=8)]
        dispatch(apps, app, jobs, connection)
        server.wait_for_jobs(app, [late], "gate")
        first, second, _ = (entry.time for entry in server.wait_for_jobs(app, [slow]) if entry.id == slow)
        assert second - first > 7, (app, connection)  # a load can only make it longer
        time.sleep(max(0, until - time.time()))
        open_gates(apps, app, [late])
        wait_until_empty(apps, app, connection)
        assert stories(apps, app, [late]) == {late: FAILED}, (app, connection)

    together(*(partial(check, *pool) for pool in POOLS))


def test_a_step_that_throws_is_tried_again_and_one_that_hangs_is_ended(apps, server):
    def chain(name, deeds, **properties):
        return f"{job(name, **properties)}->chain([{job(f'{name}-link', deeds)}->onConnection('sync')])"

    dispatch(apps, "shop", [chain("flaky", "throwOnce"), chain("broken", "throw", tries=2)])
    wait_until_empty(apps, "shop")
    expected = {"flaky": "start end", "flaky-link": "start failed start end", "broken": "start end failed"}
    assert stories(apps, "shop", expected) == expected
    dispatch(apps, "shop", [chain("hanging", "sleep:600", timeout=3)])
    server.wait_for(lambda: "failed" in server.ledger("shop").events("hanging"), 240)  # two closers get 75 s each
    expected = {"hanging": "start end failed", "hanging-link": "start start start"}
    assert stories(apps, "shop", expected) == expected


def test_a_lock_that_a_live_job_has_taken_since_is_kept(apps, server):
    dispatch(apps, "shop", [job("first", "gate", lock="shared", tries=1)])
    server.wait_for_jobs("shop", ["first"], "gate")
    apps.php("shop", "DB::table('cache_locks')->delete();")  # as if it had expired
    dispatch(apps, "shop", [job("second", "gate", lock="shared")])
    server.wait_for_jobs("shop", ["second"], "gate")
    server.sh(f"kill -KILL {apps.pids('shop', 'first')[0]}")
    server.wait_for_jobs("shop", ["first"], "failed")
    assert apps.php("shop", "echo DB::table('cache_locks')->count();") == "1"
    open_gates(apps, "shop", ["second"])


def test_a_worker_that_the_watchdog_first_meets_with_no_launcher_is_watched(apps, server):
    dispatch(apps, "shop", [job("orphan", "!block:600", timeout=8)], "redis")
    server.wait_for_jobs("shop", ["orphan"], "start")
    server.sh(f"kill -KILL $(ps -o ppid= -p {apps.pids('shop', 'orphan')[0]}); systemctl restart {WATCHDOG}")
    assert server.wait_for_jobs("shop", ["orphan"]).events("orphan") == RETRIED.split()


def test_an_attempt_is_closed_with_no_worker_to_follow_it(apps, server):
    dispatch(apps, "shop", [job("stopped", "!gate", lock="stopped")])
    server.wait_for_jobs("shop", ["stopped"], "gate")
    stop = apps.start("control", "shop", queue_control_action="stop")
    [pid] = apps.pids("shop", "stopped")
    server.wait_for(lambda: server.exists(f"{RECORDS}/shop/{pid}.stop"), 120)
    server.sh(f"kill -KILL {pid}")
    stop.wait().ok()
    left = "echo DB::table('cache_locks')->count(), DB::table('jobs')->whereNull('reserved_at')->count();"
    server.wait_for(lambda: apps.php("shop", left) == "01")


def test_a_job_under_horizon_outlasts_an_outage(apps, server):
    dispatch(apps, "api", [f"{job('outlasts', 'gate', lock='outlasts')}->chain([{job('follows', lock='outlasts')}])"])
    server.wait_for_jobs("api", ["outlasts"], "gate")
    server.sh(f"systemctl stop {server.store}")
    open_gates(apps, "api", ["outlasts"])
    server.sh(f"sleep 6; systemctl start {server.store}")
    wait_until_empty(apps, "api")
    assert stories(apps, "api", ["outlasts", "follows"]) == {"outlasts": "start end", "follows": "start end"}


def test_horizon_replaces_at_once_a_worker_that_dies_twice_in_a_minute(apps, server):
    if not server.has_real_horizon:
        pytest.skip("The stand-in has no cooldown.")

    def ready():
        pids = server.sh("pgrep -u api -f '^[^ ]*php.* horizon:work'", check=False).stdout.split()
        return [pid for pid in pids if '"ready":true' in server.sh(f"cat {RECORDS}/api/{pid}", check=False).stdout]

    for _ in range(3):
        pids = server.wait_for(lambda: len(found := ready()) == HORIZON_WORKERS and found, 40)
        server.sh(f"sleep 3; kill -KILL {' '.join(pids)}")


def test_horizon_purge_finds_nothing_of_ours(apps, server):
    """It ends each process that has "horizon" in its command line, unless Horizon knows it."""
    launcher = server.processes()["api-horizon:api-horizon_00"].pid
    assert str(launcher) not in server.sh("pgrep -f '[h]orizon'").stdout.split()
    if server.has_real_horizon:
        assert "orphaned" not in server.artisan("api", "horizon:purge").stdout
        assert server.processes()["api-horizon:api-horizon_00"].pid == launcher


def test_a_job_that_survives_its_alarm_is_still_ended(apps, server):
    """The worker is a stand-in for one with `Worker::$killOnTimeout = false`, which throws into the job."""
    apps.add("survivor", ENV, scripted.FILES | {"worker.php": THROWING_WORKER}, workers=[worker("redis", backoff=[0])])
    apps.play("site", "survivor").ok()
    dispatch(apps, "survivor", [job("one", "!catchTimeout", timeout=3)], "redis")
    assert server.wait_for_jobs("survivor", ["one"], timeout=40).events("one") == ["start", "survived", "start", "end"]


def test_a_job_keeps_the_max_memory_that_it_began_with_and_a_limit_that_no_worker_fits_is_refused(apps, server):
    def change(**settings):
        apps.apps["large"]["workers"] = [worker("redis", processes=2, **settings)]
        return apps.start("site", "large")

    apps.add("large", ENV, scripted.FILES)
    change(max_memory=600).wait().ok()
    dispatch(apps, "large", [job("one", "hoard:200")], "redis")
    server.wait_for_jobs("large", ["one"], "gate")
    site = change(max_memory=150)
    apps.wait_for_stop_request("large", "one")
    time.sleep(3)
    open_gates(apps, "large", ["one"])
    site.wait().ok()
    assert stories(apps, "large", ["one"]) == {"one": "start end"}
    refused = change(memory=16, max_memory=40).wait()
    assert (refused.rc, "Raise max_memory, which is 40 MB" in " ".join(refused.output.split())) == (2, True)
