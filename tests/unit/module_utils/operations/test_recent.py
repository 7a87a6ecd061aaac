"""When the last report counts."""

import json
import os
from pathlib import Path

import pytest

from plugins.module_utils.host.ticks import Ticker
from plugins.module_utils.model import paths
from plugins.module_utils.model.record import NEW_RECORD
from plugins.module_utils.operations import recent, status


class Host:
    def __init__(self, folder):
        self.folder, self.now, self.looks, self.healthy, self.state = folder, 1000.0, 0, True, "RUNNING"
        self.manifest = {"app": {"name": "shop", "path": str(folder)}, "inspect": True}

    def health(self):
        row = {"name": "shop-worker_00", "state": self.state, "pid": os.getpid(), "jobs": []}
        return {"name": "shop", "healthy": self.healthy, "release": "1", "processes": [row]}

    def look(self, _):
        self.looks += 1
        return {"apps": [self.health()]}

    def ask(self, only=(), fresh=False):
        return recent.recent_status({"shop": self.manifest}, list(only), fresh)[0]

    def record(self, pid=None, **fields):
        record = NEW_RECORD | {"process": "shop-worker_00", "state": "sleeping", "since": 990, "limit": 0} | fields
        (self.folder / "shop" / str(pid or os.getpid())).write_text(json.dumps(record))


@pytest.fixture
def host(tmp_path, monkeypatch):
    for name in ("RUN", "RECORDS", "MANIFESTS", "SAVED_STATE"):
        monkeypatch.setattr(paths, name, str(tmp_path))
    monkeypatch.setattr(os, "fchown", lambda *_: None)
    host = Host(tmp_path)
    monkeypatch.setattr(recent, "uptime", lambda: host.now)
    monkeypatch.setattr(status, "status", host.look)
    (tmp_path / "shop").mkdir()
    host.record()
    Ticker.WATCHDOG.tell()
    host.ask()
    return host


def test_it_counts_for_a_while_with_its_age_and_the_present_job(host):
    host.now += 7
    host.record(state="job", job="Send")
    app = host.ask()
    assert (host.looks, app["evidence"]) == (1, {"workers_seconds": 7, "boot_seconds": 7})
    assert app["processes"][0]["jobs"] == [{"name": "Send", "seconds": 17}]


CHANGES = {
    "time passes": lambda host: setattr(host, "now", host.now + recent.LOOK_HOLDS_FOR + 1),
    "a worker is gone": lambda host: (host.folder / "shop" / str(os.getpid())).rename(host.folder / "shop/99999999"),
    "a worker comes": lambda host: host.record(os.getppid()),
    "polls fail": lambda host: host.record(failed_polls=1),
    "a worker waits for a store": lambda host: host.record(state="waiting"),
    "a job is overdue": lambda host: host.record(state="job", limit=1),
    ".env": lambda host: (host.folder / ".env").touch(),
    "the manifest": lambda host: Path(paths.manifest_file("shop")).touch(),
    "a silence": lambda host: (host.folder / "shop.silence").touch(),
    "the watchdog ends": lambda _: Ticker.WATCHDOG.end(),
    "the report is damaged": lambda host: (host.folder / "shop.health").write_text('{"signs": 1}'),
    "its boot is old": lambda host: recent.keep(host.health(), recent.glance(host.manifest), host.now - 400),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_no_longer_counts(host, change):
    CHANGES[change](host)
    host.ask()
    assert host.looks == 2


def test_a_report_of_one_program_is_not_taken_for_the_apps(host):
    host.healthy = False
    assert not host.ask(only=["shop-worker"])["healthy"]
    assert host.ask()["healthy"]


def test_a_state_that_passes_is_looked_at_again(host):
    host.state = "STARTING"
    host.ask(fresh=True)
    host.state = "RUNNING"
    assert host.ask()["processes"][0]["state"] == "RUNNING"


def test_the_monitors_earlier_boot_does_not_hide_what_a_fresh_one_found(host):
    well, host.healthy = host.health(), False
    host.ask(fresh=True)
    recent.keep(well, recent.glance(host.manifest), host.now - 30)
    assert not host.ask()["healthy"]
    recent.keep(well, recent.glance(host.manifest), host.now + 1)
    assert host.ask()["healthy"]
