"""Silences, notices and reminders, from the operation to the message. The saved state is real."""

import os
import pwd
import shutil
import time

import pytest

from plugins.module_utils.host import files
from plugins.module_utils.model import paths
from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.model.finding import Finding, Severity
from plugins.module_utils.operations.announce import announce
from plugins.module_utils.operations.silence import silence
from plugins.module_utils.watchdog import notifier
from plugins.module_utils.watchdog.alert_sender import AlertSender
from plugins.plugin_utils.plan.provisioning import manifest_of
from plugins.plugin_utils.variables.settings import read_settings

DOWN = [Finding("process-down", Severity.ERROR, "shop", "shop-worker", "It is down.", "Harm.", "Fix.")]
URLS = {"queue_workers_alert_url": "http://127.0.0.1/a", "queue_workers_heartbeat_url": "http://127.0.0.1/b"}


class Host:
    def __init__(self, manifest):
        self.manifest, self.now, self.sent, self.beats = manifest, 100_000.0, [], 0
        self.notifier = notifier.Notifier()

    def watch(self, seconds, faults=()):
        """Returns the events that were sent meanwhile."""
        known = len(self.sent)
        for _ in range(seconds // 10):
            self.notifier.notify({"shop": list(faults)}, {"shop": self.manifest})
            self.now += 10
        return [message["event"] for message in self.sent[known:]]

    def reboot(self):
        shutil.rmtree(paths.RUN)
        self.notifier = notifier.Notifier()


@pytest.fixture
def host(resolved, monkeypatch, tmp_path):
    for name in ("RUN", "SAVED_STATE", "MANIFESTS"):
        monkeypatch.setattr(paths, name, str(tmp_path / name))
    monkeypatch.setattr(pwd, "getpwnam", lambda _: pwd.getpwuid(os.getuid()))
    monkeypatch.setattr(files, "_flush", lambda _: None)
    settings = read_settings({"queue_workers_apps": [], **URLS})
    host = Host(manifest_of(resolved(environment={"TOKEN": "s3cret-token"}), {}, settings))
    monkeypatch.setattr(files, "manifests", lambda: {"shop": host.manifest})
    monkeypatch.setattr(AlertSender, "post", lambda _, url, message: host.sent.append(message))
    monkeypatch.setattr(AlertSender, "ping", lambda *_: setattr(host, "beats", host.beats + 1))
    for clock in ("time", "monotonic"):
        monkeypatch.setattr(time, clock, lambda: host.now)
    return host


def test_a_silence_outlasts_a_reboot_keeps_the_heartbeat_and_ends(host):
    silence("shop", 600)
    host.reboot()
    assert host.watch(600, DOWN) == []
    assert host.beats
    assert host.watch(600, DOWN) == ["problem"]


def test_a_fault_that_was_told_is_told_once_more_after_a_silence(host):
    assert host.watch(60, DOWN) == ["problem"]
    silence("shop", 600)
    assert host.watch(600, DOWN) == []
    assert host.watch(60, DOWN) == ["problem"]
    host.reboot()
    assert host.watch(600, DOWN) + host.watch(60) == ["resolved"]


@pytest.mark.parametrize(("before", "after"), [([], []), (DOWN, ["resolved"])])
def test_a_fault_that_ends_in_a_silence(host, before, after):
    host.watch(60, before)
    silence("shop", 600)
    assert host.watch(300, DOWN) + host.watch(300) == []
    assert host.watch(60) == after


def test_ending_a_silence_that_there_is_not_repeats_no_alert(host):
    host.watch(60, DOWN)
    silence("shop", 0)
    assert host.watch(60, DOWN) == []


@pytest.mark.parametrize(
    ("app", "seconds", "words"),
    [("shop", 7 * 86400 + 1, "7 days at most"), ("shop", float("nan"), "7 days"), ("../x", 60, "Its apps are: shop")],
)
def test_a_bad_silence_holds_nothing_back(host, app, seconds, words):
    with pytest.raises(StokerError, match=words):
        silence(app, seconds)
    assert host.watch(60, DOWN) == ["problem"]


def test_notices_outlast_a_reboot_and_are_one_harmless_message(host):
    silence("shop", 600)
    announce("shop", "first <!channel>")
    announce("shop", "second\ns3cret-token")
    host.reboot()
    assert host.watch(60) == ["notice"]
    assert host.sent[0]["text"].splitlines()[1:] == ["first \u2039!channel\u203a", "second ********"]


def test_each_long_hold_is_told_once(host):
    host.manifest["drained"] = host.now - 12 * 3600 + 60
    assert host.watch(60) == []
    assert host.watch(60) == ["notice"]
    host.reboot()
    assert host.watch(60) == []
    host.manifest["programs"]["shop-worker"]["state"], host.manifest["held_since"] = "stopped", {"shop-worker": 0}
    silence("shop", 60)
    assert host.watch(60) == []
    assert host.watch(60) == ["notice"]
    assert host.sent[-1]["text"].splitlines()[1:] == [
        "shop-worker has been stopped since 1970-01-01 00:00:00 UTC. "
        "If that was forgotten, run the control playbook with start."
    ]
