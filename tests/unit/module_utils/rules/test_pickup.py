"""From the two settings to a spec, to `validate`'s line and to `status`."""

import pytest

from plugins.module_utils.inspect.assess import assess
from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.model.program import limits_text, resized
from plugins.module_utils.rules.pickup import pickup_notes
from plugins.plugin_utils.plan.provisioning import manifest_of
from plugins.plugin_utils.variables.settings import read_settings
from readings import worker


def spec_of(app):
    return manifest_of(app, {}, read_settings({"queue_workers_apps": []}))["programs"]["shop-worker"]


def redis(**facts):
    return {"connections": {"redis": {"driver": "redis", "queue": "default", "retry_after": 90, **facts}}}


@pytest.mark.parametrize(
    ("app", "own", "limits"),
    [
        ({}, {}, "2 2\nauto 0\n"),
        ({}, {"sleep": 3}, "2 2\nown_sleep 0\n"),
        ({}, {"sleep": 3, "instant_pickup": "yes"}, "2 2\non 0\n"),
        ({}, {"max_processes": 5, "instant_pickup": False}, "2 5\noff 0\n"),
        ({"scale_to_zero": True}, {}, "1 2\nauto 1\n"),
        ({"scale_to_zero": True}, {"scale_to_zero": False}, "2 2\nauto 0\n"),
        ({}, {"scale_to_zero": True, "max_processes": 5}, "1 5\nauto 1\n"),
    ],
)
def test_the_settings_reach_running_workers(resolved, app, own, limits):
    assert limits_text(spec_of(resolved(workers=[own], **app))) == limits


def test_a_resize_that_comes_with_them_keeps_the_groups(resolved):
    before, after = spec_of(resolved()), spec_of(resolved(workers=[{"scale_to_zero": True, "processes": 5}]))
    assert resized(after, before)["groups"] == [2, 3]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"workers": [{"instant_pickup": "fast"}]}, "instant_pickup must be auto, true or false, not 'fast'"),
        ({"guard": False, "scale_to_zero": True}, "scale_to_zero is true, and it is the guard that watches"),
        ({"guard": False, "workers": [{"instant_pickup": True}]}, "instant_pickup is true, and it is the guard"),
    ],
)
def test_what_cannot_work_is_refused(resolved, keys, problem):
    with pytest.raises(StokerError, match=problem):
        resolved(**keys)


@pytest.mark.parametrize(
    ("facts", "own", "cause"),
    [
        ({}, {}, None),
        ({}, {"sleep": 1}, "its sleep is set"),
        ({"pickup_obstacle": "transactions"}, {}, "Set after_commit on connection 'redis'"),
        ({"pickup_obstacle": "block_for"}, {}, "sets block_for"),
        ({"pickup_obstacle": "transactions"}, {"instant_pickup": True}, None),
        ({"pickup_obstacle": "driver"}, {"instant_pickup": False}, None),
        ({"pickup_obstacle": "laravel"}, {"instant_pickup": True}, "does not know this Laravel"),
        ({"cluster": True}, {"instant_pickup": True}, "neither a database nor a single Redis"),
    ],
)
def test_validate_says_what_keeps_it_off(resolved, facts, own, cause):
    notes = pickup_notes(resolved(redis(**facts), workers=[own]))
    assert [cause in note for note in notes] == [True] if cause else notes == []


@pytest.mark.parametrize(
    ("own", "unwatched", "told"),
    [
        ({"scale_to_zero": True}, "", []),
        ({"scale_to_zero": True}, "lookout", ["it does not scale to zero"]),
        ({"instant_pickup": True}, "store", ["it has no instant pickup"]),
        ({}, "driver", []),
    ],
)
def test_status_tells_why_what_was_asked_for_is_off(resolved, seen, own, unwatched, told):
    app = resolved(workers=[own])
    health = assess(seen(app, workers=[worker(unwatched=unwatched)]), app)
    assert health["healthy"]
    assert [finding["what"].partition(",")[0] for finding in health["findings"]] == told


def test_a_lookout_runs_no_old_code(resolved, seen):
    app = resolved({"code": {"file": "app/Job.php", "changed": 9990}}, scale_to_zero=True)
    for release in ("/srv/shop/releases/1", app.release):
        assert not assess(seen(app, slot="running", release=release), app)["healthy"]
        health = assess(seen(app, slot="at_zero", release=release), app)
        assert (health["healthy"], health["processes"][0]["at_zero"]) == (True, True)
