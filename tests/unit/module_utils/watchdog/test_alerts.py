"""When a message is sent, and what it says."""

import json
import re
from dataclasses import replace

import pytest

from plugins.module_utils.model.finding import Finding, Severity
from plugins.module_utils.watchdog import pacing
from plugins.module_utils.watchdog.alerts import AlertState, decide, without_backlogs_of_stoppages
from plugins.module_utils.watchdog.messages import fault_message
from plugins.module_utils.watchdog.pacing import LastBoot

ROUND = 5


def messages(**timelines):
    """Each timeline has one character for each round: a dot for healthy, or a letter for a fault."""
    letters = {"d": {"process-down"}, "s": {"store-unreachable"}, "o": {"old-release"}, "w": {"queue-waiting"}}
    letters |= {".": set(), "S": {"store-unreachable", "process-flapping"}, "E": {"process-down", "process-down b"}}
    letters |= {"t": {"table-missing"}, "T": {"table-missing", "process-down"}}
    letters |= {"W": {"queue-waiting", "process-down"}, "m": {"maintenance-mode"}}
    letters |= {"b": {"queue-backlog a"}, "B": {"queue-backlog a", "queue-backlog b"}}
    states, sent = {app: AlertState() for app in timelines}, []
    for step in range(max(map(len, timelines.values())) + 150):
        faults = {app: letters[line[step : step + 1] or "."] for app, line in timelines.items()}
        news = decide(states, faults, 10_000 + step * ROUND)
        states = {app: AlertState(**json.loads(json.dumps(vars(state)))) for app, state in states.items()}
        sent += [f"broken {' '.join(news.broken)}"] * bool(news.broken) + [f"well {' '.join(news.recovered)}"] * bool(
            news.recovered
        )
    return sent


@pytest.mark.parametrize(
    ("timelines", "expected"),
    [
        ({"a": "d"}, []),
        ({"a": "ooooo"}, []),
        ({"a": "o.........o"}, []),
        ({"a": "ooo.mmmmm.ooo.mmmmm"}, []),
        ({"a": "ooo." + "o" * 10}, ["broken a", "well a"]),
        ({"a": "d" * 100}, ["broken a", "well a"]),
        ({"a": "o" * 10}, ["broken a", "well a"]),
        ({"a": "d..." * 30}, ["broken a", "well a"]),
        ({"a": ("ddd" + "." * 20) * 6}, ["broken a", "well a"] * 2),
        ({"a": "sssSSSSSS"}, ["broken a", "well a"]),
        ({"a": "dddwwwwww"}, ["broken a", "well a"]),
        ({"a": "dddEEEEEE"}, ["broken a", "well a"]),
        ({"a": "d" * 9 + "EEE"}, ["broken a", "broken a", "well a"]),
        ({"a": "b" * 7 + "BBB"}, ["broken a", "well a"]),
        ({"a": "b" * 12 + "BBB"}, ["broken a", "broken a", "well a"]),
        ({"a": "s" * 200 + "SSS"}, ["broken a", "well a"]),
        ({"a": "t" * 100 + "TTT"}, ["broken a", "broken a", "well a"]),
        ({"a": "wwwWWW" + "w" * 150 + "WWW"}, ["broken a"] * 3 + ["well a"]),
        ({"a": "wwwWWWWWW"}, ["broken a", "broken a", "well a"]),
        ({"a": "ssssss", "b": ".sssssss"}, ["broken a b", "well a b"]),
        ({"a": "d" * 60, "b": "." * 20 + "ddd"}, ["broken a", "broken b", "well b", "well a"]),
    ],
)
def test_messages(timelines, expected):
    assert messages(**timelines) == expected


def fault(where, what="It is down.", rule="process-down"):
    return Finding(rule, Severity.ERROR, "shop", where, what, "Harm.", "Fix.")


def test_a_backlog_is_news_unless_its_own_programs_stand_still():
    queues = [{"connection": "db", "name": name, "programs": [f"shop-{name}"]} for name in ("mail", "sms")]
    mail, sms = (replace(fault("shop", rule="queue-waiting"), names=(name, f"db:{name}")) for name in ("mail", "sms"))
    down = replace(fault("shop-mail"), program="shop-mail")
    assert without_backlogs_of_stoppages([down, mail, sms], queues) == [down, sms]
    maintenance = fault("shop", rule="maintenance-mode")
    assert without_backlogs_of_stoppages([maintenance, mail, sms], queues) == [maintenance]


def test_thirty_programs_are_one_paragraph_after_their_cause():
    text = fault_message(
        "web1", [*(fault(f"shop-w{n}") for n in range(30)), fault("shop", rule="store-unreachable")], []
    )["text"]
    assert text.index("store-unreachable") < text.index("process-down")
    assert ("PROBLEM on web1: shop" in text, text.count("[process-down]"), "and 21 more" in text) == (True, 1, True)


def failing(number):
    what = f"App\\Jobs\\Job{number} keeps failing: 3 of its last 3 jobs were given up. "
    what += f"The last attempt failed with Error{number}: {'x' * 300}."
    found = fault("shop", what, "class-failing")
    return replace(found, harm=f"It began in releases/{number % 2}.", names=(f"App\\Jobs\\Job{number}",))


def test_each_failing_class_is_named_with_its_exception_and_release():
    paragraphs = fault_message("web1", list(map(failing, range(6))), [])["text"].split("\n\n")[1:]
    for number in range(6):
        assert re.search(rf"Job{number} .* Error{number}: (.|\n)*releases/{number % 2}", paragraphs[number % 2])


def test_many_failing_classes_crowd_out_no_other_fault():
    text = fault_message("web1", [*map(failing, range(100)), fault("shop-worker")], [])["text"]
    assert ("[process-down]" in text, "Also: App" in text, len(text) <= 1900) == (True, True, True)


@pytest.mark.parametrize(
    ("first", "later", "delay", "is_news"),
    [
        ("class-failing  A", "class-failing  B", 15, True),
        ("class-failing  A", "jobs-failing  q", 60, False),
        ("class-failing  A", "process-down w", 15, True),
        ("jobs-failing  q", "class-failing  A", 15, True),
        ("service-down", "class-failing  A", 15, True),
        ("store-unwritable", "class-failing  A", 900, False),
        ("store-unwritable", "polls-failing w", 900, False),
        ("store-unreachable", "evidence-missing", 900, False),
        ("store-unreachable", "check-failed", 60, False),
        ("store-unreachable", "records-full", 15, True),
        ("store-unreachable", "manifest-damaged", 15, True),
        ("polls-failing w", "store-unwritable", 60, False),
        ("polls-failing w", "process-down w", 60, False),
        ("polls-failing w", "process-down other", 60, True),
        ("disk-full", "history-unwritable", 60, False),
        ("disk-full", "class-failing  A", 900, True),
        ("records-full", "evidence-missing", 60, False),
        ("check-failed", "process-down w", 15, True),
        ("evidence-missing", "store-unreachable", 15, True),
    ],
)
def test_what_is_news_while_another_fault_lasts(first, later, delay, is_news):
    states = {"a": AlertState()}
    times = range(0, delay + 60, ROUND)
    told = [decide(states, {"a": {first, later} if now >= delay else {first}}, now).broken for now in times]
    assert told.count(["a"]) == 1 + is_news


def test_a_class_that_still_fails_after_an_outage_is_told():
    states, faults = {"a": AlertState()}, [{"store-unwritable"}] * 5 + [{"store-unwritable", "class-failing  A"}] * 5
    faults += [{"class-failing  A"}] * 20
    told = [decide(states, {"a": each}, step * ROUND).broken for step, each in enumerate(faults)]
    assert (told[:10].count(["a"]), told[10:].count(["a"])) == (1, 1)


@pytest.mark.parametrize(
    ("changes", "due"),
    [
        ({}, False),
        ({"now": 41}, True),
        ({"now": 41, "round_cost": 2}, False),
        ({"signs": "new"}, True),
        ({"unhealthy": True}, True),
    ],
)
def test_when_an_app_is_booted_again(changes, due):
    arguments = {"signs": "old", "now": 25, "round_cost": 0.1, "unhealthy": False} | changes
    assert pacing.is_due(LastBoot({}, 0, "old"), **arguments) == due


def test_a_queue_is_looked_at_when_it_can_first_be_late():
    assert pacing.next_fault({"queues": [{"max_wait": 100, "oldest_seconds": 70}]}, 900, 0) == 31
