"""What the monitor hands to the notifier."""

import copy
import threading
from unittest.mock import Mock

import pytest

from harness.waiting import wait_for
from plugins.module_utils.model import paths
from plugins.module_utils.watchdog import boots, monitor


class Host:
    """The apps shop, with the programs a and b, and blog, which has none."""

    def __init__(self, shop, seen, monkeypatch):
        self.seen, self.answers, self.hangs = seen, {"shop": shop.boot, "blog": shop.boot}, threading.Event()
        own = seen["manifests"]["shop"] | {"app": shop.app, "margin": 5, "time_limit": 20, "metrics_dir": None}
        seen["manifests"] = {"shop": own, "blog": own | {"app": shop.app | {"name": "blog", "workers": []}}}
        seen["apps"] = {name: shop.found | {"boot": {}, "measured": None} for name in self.answers}
        monkeypatch.setattr(monitor, "observe", lambda _: (copy.deepcopy(self.seen), {}))
        monkeypatch.setattr(monitor.Monitor, "_boot", lambda _, name: self.boot(name))
        self.monitor = monitor.Monitor()

    def boot(self, name):
        if self.answers[name] is None:
            self.hangs.wait()
        return {"boot": self.answers[name], "worker_boots": {}}

    def faults(self):
        self.monitor.check(self.seen["manifests"])
        faults, _ = self.monitor.notifier.notify.call_args.args
        return {name: [f"{each.id} {each.program}".strip() for each in own] for name, own in faults.items()}


@pytest.fixture
def host(resolved, seen, monkeypatch, tmp_path):
    for name in ("RUN", "MANIFESTS"):
        monkeypatch.setattr(paths, name, str(tmp_path))
    monkeypatch.setattr(paths, "HEALTH_SCRIPT", __file__)
    monkeypatch.setattr(monitor, "Notifier", Mock)
    monkeypatch.setattr(boots, "PATIENCE", 60)
    shop = resolved(workers=[{"name": "a"}, {"name": "b"}])
    host = Host(shop, seen(shop, state="STOPPED"), monkeypatch)
    yield host
    host.hangs.set()


DOWN = ["process-down shop-a", "process-down shop-b"]


def test_a_run_mutes_only_the_program_that_it_is_rolling_out(host):
    monitor.rollouts.announce([("shop", "shop-a")])
    assert host.faults() == {"shop": ["process-down shop-b"], "blog": []}


def test_an_app_that_hangs_is_left_out_and_then_told_of(host, monkeypatch):
    monkeypatch.setattr(boots, "PATIENCE", 0.1)
    host.answers["blog"] = None
    assert wait_for(host.faults) == {"shop": DOWN}
    host.monitor.boots.wanted["blog"] -= 121
    assert host.faults() == {"shop": DOWN, "blog": ["evidence-missing"]}


def test_an_answer_does_not_hold_for_another_release(host, monkeypatch):
    assert "blog" in host.faults()
    monkeypatch.setattr(boots, "PATIENCE", 0.1)
    host.answers["blog"], host.seen["apps"]["blog"]["release"] = None, "/srv/blog/releases/3"
    assert "blog" not in host.faults()


def test_an_error_in_one_assessment_is_that_apps_fault(host):
    host.answers["blog"] = {"closed": 5}
    assert host.faults() == {"shop": DOWN, "blog": ["check-failed"]}


def test_so_is_an_answer_that_only_the_pacing_cannot_read(host):
    host.seen["manifests"]["blog"]["elsewhere"] = {"web2": ["redis:x"]}
    stray = {"connection": "redis", "name": "x", "size": 1, "oldest": "long"}
    host.answers["blog"] = host.answers["blog"] | {"other_queues": {"redis:x": stray}}
    assert host.faults() == {"shop": DOWN, "blog": ["check-failed"]}


def test_an_app_with_no_good_manifest_is_a_fault(host):
    host.seen["damaged"] = {"wiki": ["wiki.json"]}
    assert host.faults() == {"wiki": ["manifest-damaged"], "shop": DOWN, "blog": []}
