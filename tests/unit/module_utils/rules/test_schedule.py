import pytest

from plugins.module_utils.model.finding import Scope
from plugins.module_utils.model.tasks import commands_file, parse_commands
from plugins.module_utils.rules.checks import WHOLE_HOST
from plugins.module_utils.rules.fleet_rules import FLEET
from plugins.module_utils.rules.schedule import SCHEDULE, commands_to_run

MONITOR = {"monitor": True, "max_queue_size": 50}


@pytest.mark.parametrize(
    ("app", "expected"),
    [
        ({}, []),
        ({"scheduler": True}, ["1+0 schedule:run"]),
        ({"horizon": True}, ["5+0 horizon:snapshot"]),
        ({"horizon": {"snapshot": False}}, []),
        ({"horizon": True, "boot": {"scheduled": ["horizon:snapshot"]}}, []),
        ({"prune_failed": 48}, ["1440+197 queue:prune-failed --hours=48"]),
        ({"prune_batches": 24}, ["1440+207 queue:prune-batches --hours=24"]),
        (MONITOR, ["1+0 queue:monitor redis:default --max=50"]),
        ({**MONITOR, "found": {"boot": {}}}, ["1+0 queue:monitor default --max=50"]),
        (
            {**MONITOR, "workers": [{"name": "a", "queue": "high,low"}, {"name": "b", "queue": "low"}]},
            ["1+0 queue:monitor redis:high,redis:low --max=50"],
        ),
    ],
)
def test_tasks(resolved, app, expected):
    found = commands_to_run(resolved(**app))
    assert [" ".join([f"{each.every}+{each.offset}", each.name, *each.arguments]) for each in found] == expected


def test_a_queues_name_stays_text(resolved):
    commands = commands_to_run(resolved(**MONITOR, workers=[{"queue": "5% $(id); x"}]))
    assert parse_commands(commands_file("shop", commands)["text"]) == commands
    assert commands[0].arguments == ["redis:5% $(id); x", "--max=50"]


@pytest.mark.parametrize(
    ("app", "expected"),
    [
        ({"prune_failed": 1, "boot": {"commands": []}}, ["command-unsupported"]),
        ({"prune_failed": 1, "boot": {"commands": ["queue:prune-failed"]}}, []),
        ({"scheduler": True, "daemons": [{"name": "clock", "command": "schedule:work"}]}, ["scheduler-twice"]),
        ({"scheduler": True, "found": {"foreign_cron": ["/etc/crontab, line 3"]}}, ["scheduler-twice"]),
        ({"scheduler": True, "boot": {"schedule_error": "Error at routes/console.php:3"}}, ["schedule-unloadable"]),
        ({"boot": {"tasks": {"a": {"name": "a", "fault": "the expression"}, "b": {"fault": None}}}}, ["task-invalid"]),
        ({"found": {"foreign_cron": ["/etc/crontab, line 3"]}}, []),
    ],
)
def test_findings(resolved, app, expected):
    assert [finding.id for finding in SCHEDULE.check(resolved(**app), Scope("shop", "shop"))] == expected


def test_a_scheduler_on_several_hosts():
    [finding] = FLEET.check({"shop": ["web1", "web2"], "api": ["web1"]}, WHOLE_HOST)
    assert (finding.app, finding.what) == ("shop", "the scheduler runs on several hosts: web1, web2.")
