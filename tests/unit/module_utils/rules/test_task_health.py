"""From the lines of ticks and runs to findings."""

import json

import pytest

from plugins.module_utils.inspect.assess import assess
from plugins.module_utils.model.tasks import Command, Run, RunKind, parse_lines
from plugins.module_utils.model.timetable import attempt_of, excuse, new_timetable, note_attempt, note_tick

START = 600_000
DUE = {"say": "task", "key": "k", "name": "backup:run daily (Nightly)", "due": True}
NOT_DUE = DUE | {"due": False}
LOADED, REACHED, DONE = {"say": "loaded"}, {"say": "reached", "key": "k"}, {"say": "done"}
WELL = [DUE, LOADED, REACHED, DONE]
BEHIND = [DUE, LOADED, "alive"]
CRASH = [{"say": "exit", "status": 255}]


def skipped(holder):
    return [DUE, LOADED, REACHED, {"say": "mutex", "key": "k", "holder": holder}, DONE]


def lines(*said):
    return parse_lines("\n".join(map(json.dumps, said)).encode())


def after(ticks):
    """One a minute, each read twice."""
    timetable = new_timetable(START)
    for number, said in enumerate(ticks, 1):
        minute = timetable["minute"] = START + 60 * number
        tick = Run(
            "id", RunKind.TICK, lines({"say": "start", "key": "minute", "time": minute}, *said), 0, "alive" in said
        )
        for _ in range(2):
            note_tick(timetable, tick, [], minute + 1)
    return timetable


def ran(timetable, status, seconds=1):
    end = None if status is None else lines({"say": "exit", "status": status})[0]
    begun = {"key": "k", "name": DUE["name"], "time": timetable["minute"] - seconds, "release": "/srv/shop/releases/2"}
    note_attempt(timetable, "k", attempt_of("shop", "0" * 32, begun, end, timetable["minute"]))
    return timetable


@pytest.fixture
def found(resolved, seen):
    def check(timetable, drained=None, **keys):
        app = resolved(scheduler=True, **keys)
        host = seen(app) | {"timetables": {"shop": timetable}, "time": timetable["minute"] + 5}
        host["manifests"]["shop"]["drained"] = drained
        return [each["id"] for each in assess(host, app)["findings"] if each["id"].startswith(("task", "sched"))]

    return check


@pytest.mark.parametrize(
    ("ticks", "expected"),
    [
        ([], []),
        ([WELL] * 5, []),
        ([WELL, CRASH, CRASH], []),
        ([WELL, CRASH, CRASH, CRASH], ["scheduler-silent"]),
        ([["alive"]] * 3, ["scheduler-silent"]),
        ([[{"say": "absent"}]] * 5, []),
        ([[{"say": "exit", "status": 0}]] * 5, ["scheduler-unwatched"]),
        ([[DUE, LOADED]], ["task-missed"]),
        ([[DUE, LOADED], [NOT_DUE, LOADED, DONE]], ["task-missed"]),
        ([[DUE, LOADED], WELL], []),
        ([[DUE, LOADED], [LOADED, DONE]], []),
        ([[DUE, LOADED, DONE]], []),
        ([BEHIND] * 3, []),
        ([BEHIND] * 4, ["task-missed"]),
        ([BEHIND, *[[NOT_DUE, LOADED, DONE]] * 50], []),
        ([BEHIND, *[[NOT_DUE, LOADED, DONE]] * 61], ["task-missed"]),
        ([WELL, [NOT_DUE | {"time": START + 60}, LOADED, DONE]], ["task-missed"]),
        ([[NOT_DUE | {"time": START}, LOADED, DONE]], []),
        ([skipped("1")] * 2, []),
        ([skipped("1")] * 3, ["task-blocked"]),
        ([*[skipped("1")] * 3, skipped("")], []),
        ([skipped(f"other-{number}") for number in range(9)], []),
        ([skipped("queue-workers:host:run")] * 15, []),
        ([skipped("queue-workers:host:run")] * 16, ["task-blocked"]),
    ],
)
def test_ticks(found, ticks, expected):
    assert found(after(ticks)) == expected


def test_a_task_that_is_known_to_take_long_may_hold_its_mutex_longer(found):
    timetable = after([skipped("queue-workers:host:run")] * 30)
    timetable["tasks"]["k"]["longest"] = ran(after([WELL]), 0, seconds=1200)["tasks"]["k"]["longest"]
    assert found(timetable) == []


def test_a_blocked_task_that_has_lost_its_mutex_setting_and_runs_is_blocked_no_more(found):
    assert found(ran(after([*[skipped("1")] * 3, WELL]), 0)) == []


@pytest.mark.parametrize(("statuses", "expected"), [([0, 1], ["task-failed"]), ([None], ["task-failed"]), ([1, 0], [])])
def test_the_last_run_counts(found, statuses, expected):
    timetable = after([WELL])
    for status in statuses:
        ran(timetable, status)
    assert (found(timetable), timetable["sweep"]) == (expected, None in statuses)


@pytest.mark.parametrize("name", ["backup:run", "backup:run daily", "Nightly", DUE["name"], "backup"])
def test_ignore_takes_one_task(found, name):
    assert found(ran(after([WELL]), 1), ignore=[f"task-failed:{name}"]) == ["task-failed"] * (name == "backup")


def test_a_drained_host_is_healthy(found):
    assert found(ran(after([CRASH] * 5), 1), drained=START) == []


@pytest.mark.parametrize("step", [-86400, -120, 3600])
def test_a_step_of_the_clock_is_no_silence_and_no_gap(found, step):
    timetable = after([BEHIND])
    excuse(timetable, now := START + 60 + step)
    assert timetable["covered"] >= now - 60
    assert found(timetable | {"minute": now}) == []


def test_housekeeping_is_due_by_the_local_clock():
    daily = Command("queue:prune-failed", [], 1440, 197)
    assert daily.next_after(daily.next_after(START)) - daily.next_after(START) == 86400
    assert [Command("horizon:snapshot", [], 5).next_after(START + late) - START for late in (0, 299, 300)] == [
        300,
        300,
        600,
    ]


@pytest.mark.parametrize(("failures", "expected"), [(1, []), (2, ["task-failed"])])
def test_frequent_housekeeping_may_fail_once(found, failures, expected):
    timetable = ran(after([WELL]), 1)
    timetable["tasks"]["k"] |= {"name": "queue:monitor", "failures": failures}
    assert found(timetable, monitor=True, max_queue_size=50) == expected
