import time

import pytest

from plugins.module_utils import layout
from plugins.module_utils.health.assess import assess
from plugins.module_utils.health.crashes import crashes
from plugins.module_utils.health.readings import flapping
from plugins.plugin_utils import fleet
from plugins.plugin_utils.table import duration

DOWN = {"stores": {"queue:redis": {"error": "RedisException"}}, "queues": {"redis:default": {"error": "Refused"}}}
PAUSED = {"queues": {"redis:default": {"size": 0, "oldest": None, "paused": True}}}
SUPERVISOR = {"name": "s", "connection": "redis", "queue": "default", "balance": "", "processes": 2, "timeout": 60}
PLAN = {"supervisors": [SUPERVISOR | {"tries": 1, "sleep": 3, "rest": 0, "memory": 128}]}
HORIZON = {"horizon": True, "boot": {"horizon": PLAN}}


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
        ({}, {"state": "STOPPED", "autostart": layout.HELD}, []),
        ({}, {"state": "STOPPED", "autostart": layout.WAITS}, ["error process-down"]),
        ({"found": {"deployed": False, "boot": {}}}, {"state": "STOPPED", "autostart": layout.WAITS}, []),
        ({"found": {"deployed": False, "boot": {}}}, {}, ["error old-release"]),
        ({"found": {"boot": {}}}, {}, ["unknown not-inspected"]),
        ({"found": {"boot": {"error": "ParseError"}}}, {}, ["error boot-failed"]),
        ({}, {"releases": ["/srv/shop/releases/1"]}, ["error old-release"]),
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
        ({"boot": {"maintenance": True}}, {"state": "STOPPED", "autostart": layout.HELD}, []),
        (retry_after(60), {}, ["error timeout-retry-after"]),
        (retry_after(300), {}, ["warning retry-after-stopwaitsecs"]),
        (
            {**retry_after(300), "workers": [{"timeout": 200}]},
            {},
            ["error timeout-stopwaitsecs", "warning retry-after-stopwaitsecs"],
        ),
        (HORIZON, {}, []),
        (HORIZON, {"horizon_workers": 0}, ["error horizon-idle"]),
        (HORIZON, {"horizon_workers": 0, "uptime": 2}, []),
        (HORIZON, {"releases": ["/srv/shop/releases/2", "/srv/shop/releases/1"]}, ["error old-release"]),
    ],
)
def test_findings(subject, seen, app, host, expected):
    shop = subject(**app)
    health = assess(seen(shop, **host), shop)
    assert [f"{finding['severity']} {finding['id']}" for finding in health["findings"]] == expected
    assert health["healthy"] == (not any(line.startswith("error") for line in expected))


def test_cron_counts_only_for_an_app_that_needs_it(subject, seen):
    shop = subject(scheduler=True)
    host = seen(shop)
    host["files"][layout.cron_file("shop")] = {"ours": True, "app": "shop", "text": ""}
    assert [finding["what"] for finding in assess(host, shop)["findings"]] == ["the cron service is not running."]


def test_a_handover_is_no_outage(subject, seen):
    shop = subject()
    host = seen(shop, state="STOPPED")
    host["supervisor"]["processes"].append({"group": "shop-worker@handover-1", "name": "new", "state": "RUNNING"})
    health = assess(host, shop)
    assert (health["healthy"], [process["name"] for process in health["processes"]]) == (True, ["new"])


def test_narrowing_leaves_out_other_programs(subject, seen):
    shop = subject(workers=[{"name": "a"}, {"name": "b"}])
    health = assess(seen(shop, state="FATAL"), shop, ["shop-b"])
    assert [finding["where"] for finding in health["findings"]] == ["shop-b"]


def test_strict_makes_drift_unhealthy(subject, seen):
    shop = subject(**retry_after(300))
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


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("WARN exited: w_00 (exit status 1; not expected)", {"w_00": [60, 10]}),
        ("WARN exited: w_00 (terminated by SIGKILL; not expected)", {"w_00": [60, 10]}),
        ("WARN exited: w_01 (exit status 255; not expected)", {"w_00": [60], "w_01": [10]}),
        ("INFO exited: w_00 (exit status 0; expected)", {}),
        ("WARN exited: w_00 (exit status 0; not expected)", {}),
        ("WARN exited: w_00 (exit status 12; not expected)", {}),
        ("INFO stopped: w_00 (exit status 0)", {}),
        ("INFO spawned: 'w_00' with pid 7", {"w_00": [60]}),
    ],
)
def test_crashes(ending, expected):
    log = ["2026-03-01 10:00:00,123 INFO exited: w_00 (exit status 1; not expected)", f"2026-03-01 10:00:50,1 {ending}"]
    assert crashes(log, time.mktime((2026, 3, 1, 10, 1, 0, 0, 0, -1))) == expected


def test_the_fleets_table(subject, seen):
    shop = subject(max_queue_size=100)
    hosts = {"web1": fleet.checked([assess(seen(shop), shop)]), "web2": fleet.unchecked("No\x1broute", reachable=False)}
    assert fleet.lines(hosts) == [
        "HOST  PROCESS         STATE        UPTIME  MEMORY  RELEASE  NOTES",
        "web1  shop-worker_00  RUNNING      1h 1m   40 MB   2",
        "web2  -               UNREACHABLE  -       -       -",
        "",
        "HOST  APP   QUEUE           SIZE   OLDEST  FAILED  NOTES",
        "web1  shop  redis:default   4/100  1m 10s  2",
        "web1  shop  (other queues)  -      -       1",
        "",
        "error: web2: No route",
        "",
        "Healthy hosts: 1 of 2.",
    ]


@pytest.mark.parametrize(("seconds", "text"), [(None, None), (0, "0s"), (60, "1m 0s"), (90061, "1d 1h")])
def test_duration(seconds, text):
    assert duration(seconds) == text
