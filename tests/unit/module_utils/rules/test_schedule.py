import pytest

from plugins.module_utils.model.finding import Scope
from plugins.module_utils.plan.cron import cron_file
from plugins.module_utils.rules.checks import WHOLE_HOST
from plugins.module_utils.rules.fleet_rules import FLEET
from plugins.module_utils.rules.schedule import SCHEDULE, cron_tasks

MONITOR = {"monitor": True, "max_queue_size": 50}


@pytest.mark.parametrize(
    ("app", "expected"),
    [
        ({}, []),
        ({"scheduler": True}, ["* * * * * schedule:run"]),
        ({"horizon": True}, ["*/5 * * * * horizon:snapshot"]),
        ({"horizon": {"snapshot": False}}, []),
        ({"horizon": True, "boot": {"scheduled": ["horizon:snapshot"]}}, []),
        ({"prune_failed": 48}, ["17 3 * * * queue:prune-failed --hours=48"]),
        ({"prune_batches": 24}, ["27 3 * * * queue:prune-batches --hours=24"]),
        (MONITOR, ["* * * * * queue:monitor redis:default --max=50"]),
        ({**MONITOR, "found": {"boot": {}}}, ["* * * * * queue:monitor default --max=50"]),
        (
            {**MONITOR, "workers": [{"name": "a", "queue": "high,low"}, {"name": "b", "queue": "low"}]},
            ["* * * * * queue:monitor redis:high,redis:low --max=50"],
        ),
    ],
)
def test_tasks(resolved, app, expected):
    assert [" ".join([task.when, task.command, *task.arguments]) for task in cron_tasks(resolved(**app))] == expected


def test_a_queues_name_stays_text_in_a_cron_line(resolved):
    text = cron_file(resolved(**MONITOR, workers=[{"queue": "5% $(id); x"}]))["text"]
    assert "shop /bin/sh /etc/queue-workers/shop.sh queue:monitor 'redis:5\\% $(id); x' --max=50\n" in text


@pytest.mark.parametrize(
    ("app", "expected"),
    [
        ({"prune_failed": 1, "boot": {"commands": []}}, ["command-unsupported"]),
        ({"prune_failed": 1, "boot": {"commands": ["queue:prune-failed"]}}, []),
        ({"scheduler": True, "daemons": [{"name": "clock", "command": "schedule:work"}]}, ["scheduler-twice"]),
        ({"scheduler": True, "found": {"foreign_cron": ["/etc/crontab, line 3"]}}, ["scheduler-twice"]),
        ({"found": {"foreign_cron": ["/etc/crontab, line 3"]}}, []),
    ],
)
def test_findings(resolved, app, expected):
    assert [finding.id for finding in SCHEDULE.check(resolved(**app), Scope("shop", "shop"))] == expected


def test_a_scheduler_on_several_hosts():
    [finding] = FLEET.check({"shop": ["web1", "web2"], "api": ["web1"]}, WHOLE_HOST)
    assert (finding.app, finding.what) == ("shop", "the scheduler runs on several hosts: web1, web2.")


@pytest.mark.parametrize("stem", ["notifications-of-a-region", "%'ü" * 20, "q" * 780])
def test_no_cron_line_is_too_long_however_many_queues_are_monitored(resolved, stem):
    queues = [f"{stem}{number}" for number in range(64)]
    app = resolved(name="a" * 64, user="shop", monitor=True, max_queue_size=2**31 - 1, workers=[{"queue": queues}])
    assert max(map(len, cron_file(app)["text"].encode().splitlines())) < 1000
    assert ",".join(task.arguments[0] for task in cron_tasks(app)) == ",".join(f"redis:{queue}" for queue in queues)


@pytest.mark.parametrize(
    "app",
    [
        {"scheduler": True, "log_dir": "/var/log" + "/%%%%" * 100},
        {**MONITOR, "workers": [{"queue": "q" * 900}]},
        {**MONITOR, "boot": {"connections": {"redis": {"driver": "redis", "queue": "two\nlines"}}}},
    ],
)
def test_what_fits_no_cron_line_is_refused(resolved, app):
    assert [finding.id for finding in SCHEDULE.check(resolved(**app), Scope("shop", "shop"))] == ["cron-line"]
