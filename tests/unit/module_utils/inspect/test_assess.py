import pytest

from plugins.module_utils.inspect.assess import assess
from plugins.module_utils.inspect.readings import flapping
from plugins.module_utils.model import paths
from plugins.module_utils.model.tallies import Tallies, nothing_measured
from readings import NOW, attempt, incident, record, worker

DOWN = {"stores": {"queue:redis": {"error": "RedisException"}}, "queues": {"redis:default": {"error": "Refused"}}}
PAUSED = {"queues": {"redis:default": {"size": 0, "oldest": None, "paused": True}}}
SUPERVISOR = {"name": "s", "connection": "redis", "queue": "default", "balance": "", "processes": 2, "timeout": 60}
PLAN = {"supervisors": [SUPERVISOR | {"tries": 1, "sleep": 3, "rest": 0, "memory": 128}]}
HORIZON = {"horizon": True, "boot": {"horizon": PLAN}}


LATE = {"queues": {"redis:default": {"size": 1, "oldest": 901}}}
STRAY = {"other_queues": {"redis:x": {"connection": "redis", "name": "x", "size": 1, "oldest": 901}}}


REFUSED = {"release": "/srv/shop/releases/2", "refusals": ["it is bad."], "start_in": None, "passed": None}
KILLED_POLL = {"incidents": [incident("poll-killed", time=9990)]}


def polling(seconds, limit=60, **fields):
    return worker(state="polling", since=NOW - seconds, limit=limit, **fields)


def attempts(outcomes):
    return measured(attempts={"redis:default": [(0, each == "x") for each in outcomes]})


def measured(**parts):
    return {"found": {"measured": nothing_measured() | parts}}


def history(**health):
    return measured(history=nothing_measured()["history"] | health)


def given_up(count):
    tallies = Tallies()
    tallies.add(attempt("failed", given_up=True, count=count, time=9990, exception="LogicException"))
    return measured(troubled=tallies.measured([], 10000)["troubled"])


def retry_after(seconds):
    return {"boot": {"connections": {"redis": {"driver": "redis", "queue": "default", "retry_after": seconds}}}}


@pytest.mark.parametrize(
    ("app", "host", "expected"),
    [
        ({}, {}, []),
        ({}, {"state": "STARTING"}, []),
        ({}, {"state": "EXITED"}, []),
        ({}, {"state": "STOPPED"}, ["error process-down"]),
        ({}, {"state": "FATAL"}, ["error process-down"]),
        ({}, {"state": "BACKOFF"}, ["error process-flapping"]),
        ({}, {"state": None, "active": False}, ["error service-down", "error process-down"]),
        ({}, {"state": "STOPPED", "desired": "stopped"}, []),
        ({}, {"state": "STOPPED", "desired": "waiting"}, ["error process-down"]),
        ({"found": {"deployed": False, "boot": {}}}, {"state": "STOPPED", "desired": "waiting"}, []),
        ({"found": {"deployed": False, "boot": {}}}, {}, ["error old-release"]),
        ({"found": {"boot": {}}}, {}, ["unknown not-inspected"]),
        ({"found": {"boot": {"error": "ParseError"}}}, {}, ["error boot-failed"]),
        ({}, {"release": "/srv/shop/releases/1"}, ["error old-release"]),
        ({}, {"verdict": REFUSED}, ["error release-refused"]),
        ({}, {"verdict": REFUSED | {"refusals": []}}, []),
        ({}, {"verdict": REFUSED | {"release": "/srv/shop/releases/1"}}, []),
        ({"boot": {"config_stale": True}}, {}, ["warning config-cache-stale"]),
        ({}, {"crashes": [20, 12, 5]}, ["error process-flapping"]),
        ({}, {"stale": ["shop-worker"]}, ["warning program-stale"]),
        ({"max_queue_size": 5}, {}, []),
        ({"max_queue_size": 4}, {}, ["error queue-backlog"]),
        ({"boot": PAUSED}, {}, ["error queue-paused"]),
        ({"boot": PAUSED, "ignore": ["queue-paused"]}, {}, []),
        ({"boot": DOWN}, {}, ["error store-unreachable"]),
        ({"boot": DOWN, "ignore": ["store-unreachable"]}, {}, ["error store-unreachable"]),
        ({"boot": {"queues": DOWN["queues"]}}, {}, ["error queue-unreadable"]),
        ({"boot": {"maintenance": True}}, {}, ["error maintenance-mode"]),
        ({"boot": {"maintenance": True}, "workers": [{"force": True}]}, {}, []),
        ({"boot": {"maintenance": True}}, {"state": "STOPPED", "desired": "stopped"}, []),
        (retry_after(60), {}, ["error timeout-retry-after"]),
        (retry_after(300), {}, ["warning retry-after-stopwaitsecs"]),
        (
            {**retry_after(300), "workers": [{"timeout": 200}]},
            {},
            ["error timeout-stopwaitsecs", "warning retry-after-stopwaitsecs"],
        ),
        ({}, {"exits": [10, 8, 6, 4, 2]}, ["error process-flapping"]),
        ({}, {"exits": [8, 6, 4, 2]}, []),
        ({}, {"exits": [28, 26, 24, 22, 20]}, []),
        ({"workers": [{"max_jobs": 1}]}, {"exits": [10, 8, 6, 4, 2]}, []),
        ({}, {"watchdog": False}, ["error service-down"]),
        ({}, {"workers": [worker(guarded=False)]}, ["error evidence-missing"]),
        ({}, {"workers": [worker(guarded=False)], "slot": "leaving"}, ["warning guard-off"]),
        ({}, {"workers": [worker(state="booting", limit=0)]}, ["warning guard-off"]),
        ({}, {"watchdog_silence": 16}, ["error evidence-missing"]),
        ({}, {"watchdog_silence": 3, "monitor_silence": 30}, []),
        ({}, {"monitor_silence": 80}, ["error evidence-missing"]),
        ({}, {"watchdog_silence": 16, "watchdog": False}, ["error service-down"]),
        ({}, {"full_records": ["shop"]}, ["error records-full"]),
        ({}, {"damaged": {"shop": ["shop.json"]}}, ["error manifest-damaged"]),
        ({}, {"full_records": ["blog"], "damaged": {"blog": ["blog.json"]}}, []),
        ({}, {"edits": {paths.program_file("shop-worker@4"): ["numprocs"]}}, ["warning program-edited"]),
        ({}, {"edits": {paths.program_file("blog-worker"): ["numprocs"]}}, []),
        ({"found": {"full_disks": ["/"]}}, {}, ["error disk-full"]),
        ({"boot": {"stores": {"queue:redis": {"refusal": "it is full"}}}}, {}, ["error store-unwritable"]),
        ({}, {"workers": [worker(failed_polls=3)]}, ["error polls-failing"]),
        ({}, {"workers": [worker(failed_polls=2)]}, []),
        ({}, {"workers": [polling(11)]}, ["error polls-failing"]),
        ({}, {"workers": [polling(9)]}, []),
        ({}, {"workers": [polling(11) | {"runs": True}]}, []),
        ({}, {"workers": [polling(30, limit=60 + 25)]}, []),
        ({}, {"workers": [polling(36, limit=60 + 25)]}, ["error polls-failing"]),
        ({}, {"workers": [polling(65, limit=60 + 60, ready=False)]}, []),
        ({}, {"workers": [polling(1, ready=False)], **KILLED_POLL}, ["error polls-failing", "warning job-killed"]),
        ({}, {"workers": [polling(1)], **KILLED_POLL}, ["warning job-killed"]),
        ({}, {"workers": [worker(guarded=False, age=1)]}, []),
        ({"guard": False}, {"workers": [worker(guarded=False)], "watchdog": False}, ["warning guard-off"]),
        ({}, {"workers": [worker(state="job", job="Export", since=NOW - 59, limit=60)]}, []),
        ({}, {"workers": [worker(state="job", job="Export", since=0, limit=0)]}, []),
        ({}, {"workers": [worker(state="job", job="Export", since=NOW - 70, limit=60)]}, ["error worker-hung"]),
        ({}, {"workers": [worker(state="booting", limit=0, in_loop=False, age=200)]}, ["error worker-hung"]),
        ({}, {"incidents": [incident("job-killed")]}, ["warning job-killed"]),
        ({}, {"incidents": [incident("transaction-rolled-back")]}, ["warning transaction-left-open"]),
        ({}, {"workers": [worker(state="finishing", job="Export")]}, []),
        ({}, {"workers": [worker(state="waiting", job="Export", since=NOW - 200, limit=270)]}, ["error store-wait"]),
        ({}, {"unclosed": [record(state="job", job="Export")]}, ["error attempt-open"]),
        ({}, {"workers": [worker(unknown="driver handler ")]}, ["warning protection-off"] * 2),
        ({}, {"incidents": [incident("extended", 600)]}, ["warning reservation-extended"]),
        ({}, {"incidents": [incident("extended", 85)]}, []),
        ({}, {"incidents": [incident("not-extended", 0)]}, ["error reservation-too-short"]),
        (HORIZON, {"workers": [worker(supervisor="other")]}, ["error horizon-idle"]),
        (HORIZON, {"workers": [], "uptime": 20, "booting_supervisors": ["s"]}, []),
        (HORIZON, {"workers": [], "ended": [record(supervisor="s")]}, []),
        ({"boot": LATE}, {}, ["error queue-waiting"]),
        ({"boot": LATE, "workers": [{"max_wait": 1000}]}, {}, []),
        ({"boot": LATE, "max_wait": 0}, {}, []),
        ({"boot": LATE, "ignore": "queue-waiting:default"}, {}, []),
        ({"boot": LATE}, {"state": "STOPPED", "desired": "stopped"}, []),
        ({"boot": STRAY}, {}, ["error queue-waiting", "warning queue-unpolled"]),
        ({"boot": STRAY}, {"elsewhere": {"web2": ["redis:x"]}}, []),
        (attempts("xxxxxx...."), {}, ["error jobs-failing"]),
        (attempts("xxxxx....."), {}, []),
        (attempts("xxx"), {}, []),
        (given_up(3), {}, ["error class-failing"]),
        (given_up(2), {}, []),
        (given_up(3) | {"ignore": ["class-failing:App\\Jobs\\Export"]}, {}, []),
        (given_up(3) | {"ignore": ["class-failing:export"]}, {}, []),
        (given_up(3) | {"ignore": ["class-failing:App/Jobs/Export"]}, {}, []),
        (given_up(3) | {"ignore": ["class-failing:Other/Export"]}, {}, ["error class-failing"]),
        ({}, {"unread": 31}, ["error history-stale"]),
        ({}, {"unread": 5}, []),
        (history(error="database or disk is full", unsaved=1), {}, ["error history-unwritable"]),
        (history(damaged=1, rejected=1, unsaved=1), {}, ["warning history-incomplete"] * 3),
        ({"boot": {"code": {"file": "app/A.php", "changed": 9000}}}, {}, ["error code-changed"]),
        ({"boot": {"code": {"file": "app/A.php", "changed": 6000}}}, {}, []),
        ({"boot": {"schedule_paused": True}, "scheduler": True}, {}, ["error scheduler-paused"]),
        (
            {
                "horizon": True,
                "boot": {"maintenance": True, "horizon": {"supervisors": [PLAN["supervisors"][0] | {"force": True}]}},
            },
            {},
            [],
        ),
        (HORIZON, {}, []),
        (HORIZON, {"workers": []}, ["error horizon-idle"]),
        (HORIZON, {"workers": [], "uptime": 2}, []),
        (HORIZON, {"workers": [worker(supervisor="s", release="/srv/shop/releases/1")]}, ["error old-release"]),
    ],
)
def test_findings(resolved, seen, app, host, expected):
    shop = resolved(**app)
    health = assess(seen(shop, **host), shop)
    assert [f"{finding['severity']} {finding['id']}" for finding in health["findings"]] == expected
    assert health["healthy"] == (not any(line.startswith("error") for line in expected))


def test_cron_counts_only_for_an_app_that_needs_it(resolved, seen):
    shop = resolved(scheduler=True)
    host = seen(shop)
    host["files"][paths.cron_file("shop")] = {"ours": True, "app": "shop", "text": ""}
    assert [finding["id"] for finding in assess(host, shop)["findings"]] == ["service-down", "scheduler-unwatched"]


def test_spares_are_not_counted_as_workers(resolved, seen):
    shop = resolved(workers=[{"processes": 1, "max_processes": 3}])
    host = seen(shop, state="STOPPED")
    host["supervisor"]["processes"] += [
        {"group": "shop-worker", "name": f"shop-worker_0{slot}", "state": "STOPPED"} for slot in (1, 2)
    ]
    assert [finding["what"] for finding in assess(host, shop)["findings"]] == ["its process is STOPPED."]


@pytest.mark.parametrize(
    ("seconds", "advice"), [(90, "Run `queue-workers restart`"), (60, "refused, for timeout-retry-after")]
)
def test_a_restart_is_advised_only_if_it_would_pass(resolved, seen, seconds, advice):
    shop = resolved(**retry_after(seconds))
    findings = assess(seen(shop, release="/srv/shop/releases/1"), shop)["findings"]
    assert advice in next(finding["fix"] for finding in findings if finding["id"] == "old-release")


def test_a_handover_is_no_outage(resolved, seen):
    shop = resolved()
    host = seen(shop, state="STOPPED")
    host["supervisor"]["processes"].append({"group": "shop-worker@handover-1", "name": "new", "state": "RUNNING"})
    health = assess(host, shop)
    assert (health["healthy"], [process["name"] for process in health["processes"]]) == (True, ["new"])


def test_narrowing_leaves_out_other_programs(resolved, seen):
    shop = resolved(workers=[{"name": "a"}, {"name": "b"}])
    health = assess(seen(shop, state="FATAL"), shop, ["shop-b"])
    assert [finding["where"] for finding in health["findings"]] == ["shop-b"]


def test_strict_makes_drift_unhealthy(resolved, seen):
    shop = resolved(**retry_after(300))
    assert not assess(seen(shop), shop, strict=True)["healthy"]


@pytest.mark.parametrize(
    ("ages", "expected"),
    [
        ([], False),
        ([9, 4], False),
        ([14, 9, 4], True),
        ([50, 45, 40], False),
        ([220, 160, 100], True),
        ([250, 190, 130], False),
        ([900, 300, 5], False),
    ],
)
def test_flapping(ages, expected):
    assert flapping("RUNNING", ages) == expected


def test_a_slot_that_waits_for_a_release_is_not_shown_as_running(resolved, seen):
    app = resolved()
    [row] = assess(seen(app, slot="waiting_for_release", uptime=None, workers=[]), app)["processes"]
    assert row["state"] == "STARTING"
