"""A job whose code has ended is not run again, wherever an outage begins and however long it lasts."""

import os
import time

import pytest

from harness import scripted, stores
from harness.apps import RECORDS, worker
from harness.scripted import dispatch, job, open_gates, stories, wait_until_empty

STORES = os.environ.get("STOKER_STORES", "valkey,mariadb").split(",")
RETRY_AFTER = 30
ENV = {"DB_QUEUE_RETRY_AFTER": RETRY_AFTER, "REDIS_QUEUE_RETRY_AFTER": RETRY_AFTER}
# How many calls to the store follow a job that returns, one that is released, and one that fails.
CALLS = {"redis": (5, 1, 2), "database": (12, 3, 3)}
IN_ATTEMPT = {"job", "finishing", "waiting"}
REDIS_EVENTS = """<?php Illuminate\\Support\\Facades\\Queue::before(fn () => array_map(
    fn ($each) => $each->setEventDispatcher(app('events')), app('redis')->connections() ?? []));"""


@pytest.fixture(scope="module", params=STORES)
def site(request, apps, server):
    """An app on one store, with a worker for each place at which an outage can begin."""
    app = request.param
    store = stores.install(server, app, app)
    driver = store.env["QUEUE_CONNECTION"]
    settings = worker(driver, processes=sum(CALLS[driver]) + 2, timeout=RETRY_AFTER - 5, sleep=1, backoff=[0], tries=2)
    settings["nice"] = 10  # In an outage they boot again and again, on the cores that the store needs to come back.
    apps.add(app, store.env | ENV, scripted.FILES | {"worker.php": REDIS_EVENTS}, workers=[settings])
    apps.play("site", app).ok()
    yield app, store.unit, CALLS[driver]
    server.sh(f"systemctl start {store.unit}")
    apps.play("control", app, queue_control_action="stop").ok()


def states(server, app):
    return set(server.sh(f"""cut -s -d '"' -f 4 {RECORDS}/{app}/[0-9]*""", check=False).stdout.split())


def wait_until_settled(apps, app):
    """A job that fails leaves its queue before its failure is told and recorded."""
    wait_until_empty(apps, app)
    apps.server.wait_for(lambda: not states(apps.server, app) & IN_ATTEMPT, 60, "the end of every attempt")


def stop_store_at_gates(apps, app, unit, names):
    apps.server.wait_for_jobs(app, names, "gate")
    apps.server.sh(f"systemctl reset-failed; systemctl stop {unit}")
    open_gates(apps, app, names)
    apps.server.wait_for(lambda: states(apps.server, app) & IN_ATTEMPT == {"waiting"}, 30, "workers that wait")


@pytest.mark.parametrize("worker_then", ["waits", "dies"])
def test_each_step_happens_once_wherever_the_outage_begins(apps, server, site, worker_then):
    app, unit, (returns, releases, fails) = site
    server.sh(f"cd /srv/{app}/shared/storage; : > ledger.jsonl; rm -f open-*")
    server.artisan(app, "queue:flush")
    server.wait_for(lambda: len(server.sh(f"pgrep -u {app} -x 'php.*'", check=False).stdout.split()) > sum(site[2]), 60)
    expected, code = {}, ""
    for calls in range(returns):
        name = f"returns{calls}"
        own_lock = name if worker_then == "waits" else None  # the app's middleware is part of the job's code
        first = job(name, f"gateAfter:{calls}", "UniqueScriptedJob", lock=name, ownLock=own_lock, timeout=60)
        notes = "".join(
            f"->{event}(new App\\Support\\Note('{event}', '{name}-batch'))" for event in ("then", "finally")
        )
        code += f"Illuminate\\Support\\Facades\\Bus::batch([[{first}, {job(f'{name}-next')}]]){notes}->dispatch();"
        expected |= {name: "start end", f"{name}-next": "start end", f"{name}-batch": "then finally"}
    released = {f"released{calls}": f"!gateAfter:{calls} !throw" for calls in range(releases)}
    failing = {f"fails{calls}": f"gateAfter:{calls} throw" for calls in range(fails)}
    apps.php(app, code)
    dispatch(apps, app, [job(name, deeds, timeout=60) for name, deeds in released.items()])
    dispatch(apps, app, [job(name, deeds, timeout=60, tries=1, lock=name) for name, deeds in failing.items()])
    expected |= dict.fromkeys(released, "start start end") | dict.fromkeys(failing, "start failed")

    stop_store_at_gates(apps, app, unit, [name for name in expected if "-" not in name])
    if worker_then == "waits":
        assert r"for a store, to finish App\Jobs\UniqueScriptedJob" in apps.findings(app)[app]["store-wait"]
    else:
        server.sh(f"""cd {RECORDS}/{app}; kill -KILL $(grep -l '"state":"waiting"' [0-9]*)""")
    server.sh(f"systemctl start {unit}")
    wait_until_settled(apps, app)
    assert stories(apps, app, expected) == expected
    assert set(scripted.failed(apps, app)) == set(failing)
    assert apps.php(app, "echo DB::table('job_batches')->where('pending_jobs', '!=', 0)->count();") == "0"

    again = {f"again{calls}": f"returns{calls}" for calls in range(returns)}
    dispatch(apps, app, [job(name, lock=lock, ownLock=lock) for name, lock in again.items()])
    server.wait_for_jobs(app, again)


def test_an_outage_that_outlasts_retry_after_a_kill_and_a_stop_repeat_nothing(apps, server, site):
    app, unit, _ = site
    apps.apps[app]["workers"][0]["processes"] = 8  # Each idle worker boots again and again in an outage.
    apps.play("site", app).ok()
    chained = {name: f"{job(name, 'append gate', lock=name)}->chain([{job(f'{name}-next')}])" for name in ("a", "b")}
    server.wait_for(lambda: len(server.sh(f"pgrep -u {app} -x 'php.*'").stdout.split()) > 6)
    dispatch(apps, app, [*chained.values(), job("c", "!gate !throw"), job("d", "gate throw", tries=1)])
    dispatch(
        apps, app, [job("e", "gate delete"), f"{job('f', 'deleteModel gate', 'ModelJob')}->chain([{job('f-next')}])"]
    )
    began = server.wait_for_jobs(app, "abcdef", "gate")[-1].time
    stop_store_at_gates(apps, app, unit, "abcdef")
    server.sh(f"kill -KILL {' '.join(str(apps.pids(app, name)[0]) for name in 'bdef')}")
    [slow] = apps.pids(app, "a")
    server.sh(f"kill -STOP {slow}")  # so that other workers poll first
    apps.set_limit(app, "a", 600)
    time.sleep(max(0, began + RETRY_AFTER - time.time()))
    server.sh(f"systemctl start {unit}")
    server.wait_for_jobs(app, ["b-added", "c"])
    dispatch(apps, app, [job("probe")])
    server.wait_for_jobs(app, ["probe"])
    stop = apps.start("control", app, queue_control_action="stop")
    apps.wait_for_stop_request(app, "a")
    time.sleep(1)
    assert stop.running
    server.sh(f"kill -CONT {slow}")
    stop.wait().ok()
    apps.play("control", app, queue_control_action="start").ok()
    wait_until_empty(apps, app)
    once = [name + suffix for name in chained for suffix in ("", "-next", "-added")]
    expected = dict.fromkeys(once, "start end") | {"c": "start start end", "d": "start failed", "e": "start"}
    expected |= {"f": "start end", "f-next": "start end"}
    assert stories(apps, app, expected) == expected
    assert "d" in scripted.failed(apps, app)


def test_a_database_that_refuses_writes_is_waited_for(apps, server, site):
    app = site[0]
    if app != "mariadb":
        pytest.skip("This is MariaDB's way to refuse them.")
    first = f"{job('refused', 'gate', timeout=60)}->chain([{job('refused-next')}])"
    dispatch(apps, app, [first, job("refused-locked", "gate", lock="refused", timeout=60, tries=1)])
    server.wait_for_jobs(app, ["refused", "refused-locked"], "gate")
    server.sh("mariadb -e 'set global read_only = 1'")
    open_gates(apps, app, ["refused", "refused-locked"])
    server.wait_for(lambda: states(server, app) & IN_ATTEMPT == {"waiting"})
    server.sh("mariadb -e 'set global read_only = 0'")
    wait_until_empty(apps, app)
    names = ["refused", "refused-next", "refused-locked"]
    assert stories(apps, app, names) == dict.fromkeys(names, "start end")

    server.sh(f"mariadb -e \"revoke insert on {app}.* from '{app}'@'127.0.0.1'\"")
    found = apps.findings(app)[app]
    server.sh(f"mariadb -e \"grant insert on {app}.* to '{app}'@'127.0.0.1'\"")
    assert "may not write" in found["store-unwritable"]


def test_a_push_whose_answer_was_lost_is_not_made_again(apps, server):
    """A frozen Redis carries out, when it thaws, each command that its client had given up on."""
    impatient = {"worker.php": "<?php ini_set('default_socket_timeout', '1');"}
    apps.add(
        "frozen", {"QUEUE_CONNECTION": "redis"}, scripted.FILES | impatient, workers=[worker("redis", processes=2)]
    )
    apps.play("site", "frozen").ok()
    names = ["lives", "dies"]
    dispatch(apps, "frozen", [f"{job(name, 'gate')}->chain([{job(f'{name}-next')}])" for name in names])
    server.wait_for_jobs("frozen", names, "gate")
    server.sh(f"systemctl kill -s STOP {server.store}")
    try:
        open_gates(apps, "frozen", names)
        server.wait_for(lambda: states(server, "frozen") == {"waiting"})
        server.sh(f"kill -KILL {apps.pids('frozen', 'dies')[0]}")
    finally:
        server.sh(f"systemctl kill -s CONT {server.store}")
    wait_until_empty(apps, "frozen")
    names += ["lives-next", "dies-next"]
    assert stories(apps, "frozen", names) == dict.fromkeys(names, "start end")
