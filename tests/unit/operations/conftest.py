"""Builders for an app as a server reports it."""

import pytest

from plugins.module_utils import layout
from plugins.module_utils.judge.programs import resolve
from plugins.plugin_utils.settings import read_settings

RELEASE = "/srv/shop/releases/2"


@pytest.fixture
def subject():
    def build(boot=None, found=None, **keys):
        [app] = read_settings({"queue_workers_apps": [{"name": "shop", "path": "/srv/shop/current", **keys}]}).apps
        booted = {
            "laravel": "13.0.0",
            "default": "redis",
            "connections": {"redis": {"driver": "redis", "queue": "default", "retry_after": 90, "store": "a"}},
            "queues": {"redis:default": {"size": 4, "oldest": 70, "paused": False}},
            "failed": {"redis:default": 2, "redis:other": 1},
        }
        facts = {
            "deployed": True,
            "release": RELEASE,
            "linked": True,
            "account": {"uid": 1000, "gid": 1000, "groups": [], "home": "/home/shop"},
            "storage_owner": "shop",
            "php": "/usr/bin/php",
            "logs": {"writable_at": None, "readable": True, "ours": True, "ready": True},
            "scheduler_log": True,
            "foreign_cron": [],
            "boot": booted | (boot or {}),
            "worker_boots": {},
        }
        return resolve(app, facts | (found or {}), 5)

    return build


@pytest.fixture
def seen():
    """A host on which each of an app's programs has one process."""

    def build(subject, state="RUNNING", autostart=layout.RUNS, stale=(), active=True, **vitals):
        names = [program.name for program in subject.programs]
        file = {"ours": True, "app": "shop", "text": f"autostart={autostart}\nstopwaitsecs=120\n"}
        living = {"uptime": 3700, "memory": 40 << 20, "releases": [RELEASE], "horizon_workers": 1, "crashes": []}
        processes = [{"group": name, "name": f"{name}_00", "state": state} for name in names if state]
        return {
            "supported": True,
            "memory": 4096,
            "manifests": {},
            "services": {"supervisor": {"active": active}, "cron": {"active": False}},
            "files": {layout.program_file(name): file for name in names},
            "supervisor": {"processes": processes, "stale": stale, "broken": [], "foreign": [], "includes_ours": True},
            "vitals": {f"{name}_00": living | vitals for name in names if state == "RUNNING"},
        }

    return build
