"""The follower on real folders, with a clock that the test moves."""

import threading
import time
from types import SimpleNamespace

import pytest

from plugins.module_utils.host import versions
from plugins.module_utils.model.following import Caller, Due, after_pass, after_refusal, after_rollout, no_verdict
from plugins.module_utils.watchdog import follower


class Shop:
    def __init__(self, root, monkeypatch):
        self.root, self.started, self.passed, self.is_locked = root, [], 0, False
        self.link(1)
        app, version = {"name": "shop", "path": f"{root}/current"}, versions.read(f"{root}/1")
        deploy = {"version": version, "caller": Caller.HOOK}
        self.verdict = after_rollout(after_pass(no_verdict(app["path"]), version, 0), deploy, 0)
        began = time.time()
        clock = SimpleNamespace(monotonic=lambda: self.passed, time=lambda: began, thread_time=lambda: 0)
        monkeypatch.setattr(follower, "time", clock)
        monkeypatch.setattr(follower.verdicts, "load", lambda _: self.verdict)
        monkeypatch.setattr(follower.files, "is_locked", lambda _: self.is_locked)
        monkeypatch.setattr(follower.subprocess, "Popen", self.start)
        self.followed = follower.FollowedApp(app)
        self.after(1)

    def start(self, command, **_):
        self.started.append(command[-1])
        return SimpleNamespace(poll=lambda: 0)

    def write(self, name, text="<?php"):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def link(self, number):
        self.write(f"{number}/artisan")
        (self.root / "next").symlink_to(self.root / str(number))
        (self.root / "next").replace(self.root / "current")

    def after(self, seconds):
        """What is started in that time."""
        self.started = []
        for _ in range(seconds):
            self.passed += 1
            self.followed.look()
        return self.started


@pytest.fixture
def shop(tmp_path, monkeypatch):
    return Shop(tmp_path, monkeypatch)


def test_a_moved_link_is_followed_at_the_next_look_each_time(shop):
    assert shop.after(100) == []
    for number in (2, 3):
        shop.link(number)
        assert shop.after(1) == [Due.MOVED]


@pytest.mark.parametrize("name", [".env", "app/Job.php"])
def test_each_write_in_place_begins_the_quiet_time_anew(shop, name):
    for length in range(4):
        shop.write(f"1/{name}", "x" * length)
        assert shop.after(25) == []
    assert shop.after(7) == [Due.IN_PLACE]


def test_an_edit_waits_for_the_end_of_maintenance_mode(shop):
    shop.write(f"1/{versions.DOWN}")
    shop.write("1/.env")
    assert shop.after(100) == []
    (shop.root / "1" / versions.DOWN).unlink()
    assert shop.after(1) == [Due.IN_PLACE]


def test_a_refused_release_is_tried_again_but_not_at_each_look(shop):
    shop.verdict = after_refusal(shop.verdict, shop.verdict["release"], ["it is bad."], None)
    assert shop.after(80) == [Due.IN_PLACE] * 3


def test_a_rollout_is_completed_once_no_run_is_at_it(shop):
    shop.verdict["unfinished"] = shop.is_locked = True
    assert shop.after(100) == []
    shop.is_locked = False
    assert shop.after(1) == [Due.ROLLOUT]


def test_a_disk_that_hangs_holds_up_neither_the_watchdog_nor_another_app(monkeypatch):
    answers, looked = threading.Event(), threading.Event()
    monkeypatch.setattr(follower.verdicts, "tell_alive", lambda: None)
    monkeypatch.setattr(follower, "ROUND", 0)
    monkeypatch.setattr(
        follower.FollowedApp, "_look", lambda self, _: answers.wait() if self.app["name"] == "slow" else looked.set()
    )
    watching, others = follower.Follower(), set(threading.enumerate())
    watching.watch({"name": name, "follow_deploys": name != "manual"} for name in ("slow", "manual", "shop"))
    watching.tick()
    watching.tick()
    assert (looked.wait(60), list(watching.apps)) == (True, ["slow", "shop"])
    answers.set()
    for thread in set(threading.enumerate()) - others:
        thread.join()
