"""When a launcher gets Supervisor's stop, which ends in a KILL, and when only a request to drain."""

from types import SimpleNamespace

import pytest

from plugins.module_utils.change.live_host import LiveHost
from plugins.module_utils.model.activity import no_activity
from plugins.module_utils.model.launcher import LauncherOptions
from readings import NOW, worker

PROCESS = {"group": "shop-worker", "name": "shop-worker_00", "state": "RUNNING", "pid": 7}


def stops(times, workers=(), command="queue:work", slot="running", state="RUNNING"):
    """What is done when a stop is wanted at each of these times. Supervisor and /proc are stand-ins."""
    done, launcher = [], SimpleNamespace(words=[command], age=600)
    host = LiveHost(SimpleNamespace(stop=lambda _: done.append("Supervisor's stop")), [])
    host.ask = lambda _, request: done.append(request)
    for seconds in times:
        activity = no_activity(NOW + seconds) | {"slot": slot, "in_loop": True, "workers": list(workers)}
        host.observer = SimpleNamespace(
            launcher=lambda _: LauncherOptions("shop", stop_wait=120, guard=True),
            activity=lambda _, activity=activity: activity,
            procs={7: launcher},
            tree={7: [launcher]},
        )
        host.stop(PROCESS | {"state": state})
    return done


@pytest.mark.parametrize(
    ("state", "limit", "second"),
    [("job", 60, "Supervisor's stop"), ("job", 600, "drain"), ("job", 0, "drain"), ("polling", 60, "drain")],
)
def test_supervisors_stop_waits_until_no_job_can_outlast_it(state, limit, second):
    assert stops([0, 1], [worker(state=state, since=NOW, limit=limit)]) == ["drain", second]


def test_horizon_gets_the_time_to_tell_its_supervisors():
    assert stops([0, 1, 5], command="horizon") == ["drain", "drain", "Supervisor's stop"]


@pytest.mark.parametrize("slot", [None, "standing_by", "running"])
def test_a_stop_is_repeated_until_the_launcher_shows_that_it_has_heard(slot):
    assert stops([0, 600], slot=slot, state="STOPPING") == ["stop", "stop"]
    assert stops([0], slot="leaving", state="STOPPING") == []


def test_a_launcher_that_writes_no_state_is_still_drained_when_horizons_master_has_left():
    assert stops([0, 9], [worker(state="job", since=NOW, limit=600)], "horizon", slot=None) == ["drain", "drain"]
