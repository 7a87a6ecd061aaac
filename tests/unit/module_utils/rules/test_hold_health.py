"""What status makes of a drain, a long hold, a scale and a silence."""

import pytest

from plugins.module_utils.inspect.assess import assess

HOURS_12 = 12 * 3600
TROUBLE = {
    "stores": {"cache:redis": {"error": "RedisException"}},
    "queues": {"redis:default": {"size": 50, "oldest": 901, "paused": True}},
}


@pytest.fixture
def findings(resolved, seen):
    def check(holds, state="STOPPED", desired="drained", boot=None, more=None, **vitals):
        shop = resolved(boot, max_queue_size=5)
        host = seen(shop, state, desired, **vitals) | (more or {})
        host["manifests"]["shop"] |= {"alert_url": "url", **holds}
        return {each["id"]: each["severity"] for each in assess(host, shop, strict=True)["findings"]}

    return check


def test_nothing_that_would_stall_a_drained_app_is_an_error(findings):
    found = findings({"drained": 9000}, boot=TROUBLE, active=False)
    assert found.keys() >= {"store-unreachable", "queue-paused", "service-down"}
    assert set(found.values()) == {"warning"}
    assert findings({}, desired="stopped", boot=TROUBLE)["store-unreachable"] == "error"


def test_a_program_that_still_runs_and_lost_alerts_are_errors_all_the_same(findings):
    lost = {"undelivered": [{"kind": "waiting", "apps": ["shop"], "cause": "HTTP 503", "since": 0}]}
    found = findings({"drained": 9000}, "RUNNING", boot=TROUBLE, more=lost, crashes=[3, 2, 1])
    assert {name for name, severity in found.items() if severity == "error"} == {
        "process-flapping",
        "alerts-undelivered",
    }


@pytest.mark.parametrize(("age", "expected"), [(HOURS_12 - 1, {}), (HOURS_12, {"held-long": "warning"})])
def test_a_long_hold_only_warns(findings, age, expected):
    assert findings({"drained": 10_000 - age}) == expected
    assert findings({"held_since": {"shop-worker": 10_000 - age}}, desired="paused") == expected


@pytest.mark.parametrize(("until", "expected"), [(10_000, {}), (10_001, {"alerts-silenced": "warning"})])
def test_a_silence_shows_while_it_lasts(findings, until, expected):
    assert findings({}, "RUNNING", "running", more={"silenced": {"shop": until}}) == expected


def test_a_scale_shows(findings):
    scaled = {"scaled": {"shop-worker": {"processes": 1, "until": None}}}
    assert findings(scaled, "RUNNING", "running") == {"scaled": "warning"}
