"""A drain waits for scheduled tasks."""

import math

import pytest

from plugins.module_utils.change import draining, rollout_runner
from plugins.module_utils.host import files, saved_state, tasks
from plugins.module_utils.host.saved_state import Topic
from plugins.module_utils.model.change import Operation
from plugins.module_utils.model.manifest import no_holds
from plugins.module_utils.model.timetable import new_timetable


@pytest.fixture
def drain(server, monkeypatch):
    monkeypatch.setattr(draining, "LOOK_EVERY", 0)
    change = server.update("shop", Operation.UPDATE, state="drained")
    change["apps"][0] |= {"drains": True, "holds": no_holds() | {"drained": 1}}
    return change


def test_it_names_each_task_until_none_runs(server, drain, monkeypatch):
    looks = [["backup", "schedule:run"], ["backup"], []]
    monkeypatch.setattr(tasks, "running", lambda _: looks.pop(0))
    assert (server.failures(drain), looks, server.working()) == ([], [], {})
    named = [[line.partition(" (")[0] for line in each["notes"]] for each in server.told[-2:]]
    assert named == [["shop: backup still runs", "shop: schedule:run still runs"], ["shop: backup still runs"]]


def test_a_resume_need_not_wait_for_a_task_and_fails_the_drain(server, drain, monkeypatch):
    def resume(_):
        assert not files.is_locked("app-shop")
        change = server.update("shop", Operation.UPDATE, state="running")
        change["apps"][0]["holds"] = no_holds()
        assert server.failures(change) == []
        return ["backup"]

    monkeypatch.setattr(tasks, "running", resume)
    assert server.failures(drain) == ["shop was resumed while this drain waited, and is not drained."]


@pytest.mark.parametrize(("seconds", "waited"), [(100, 100), (math.inf, 300)])
def test_a_rename_waits_for_the_tasks_that_only_the_old_name_knows(server, monkeypatch, seconds, waited):
    monkeypatch.setattr(rollout_runner, "SHUTDOWN_LIMIT", 300)
    change, began = server.change(shop=None, blog=1), server.now
    change["apps"][1]["succeeds"] = ["shop"]
    monkeypatch.setattr(tasks, "running", lambda app: ["backup"] * (app == "shop" and server.now < began + seconds))
    assert (server.failures(change), server.now - began) == ([], pytest.approx(waited, abs=2))
    assert any("shop: backup still runs" in str(each["notes"]) for each in server.told)


@pytest.mark.parametrize(("commands", "minute"), [([], 0), (["schedule:run"], 600)])
def test_minutes_from_before_cron_had_the_schedule_back_do_not_count(server, monkeypatch, commands, minute):
    saved_state.save("shop", Topic.TIMETABLE, new_timetable(600))
    monkeypatch.setattr(tasks, "commands", lambda _: commands)
    assert server.failures(server.change(shop=2)) == []
    assert saved_state.load("shop", Topic.TIMETABLE)["minute"] == minute
