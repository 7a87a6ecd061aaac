"""Builders for an app as a server reports it."""

import pytest

from audit_site import site
from readings import NOW, RELEASE, worker

__all__ = ["site"]

from plugins.module_utils.model import paths
from plugins.module_utils.model.activity import no_activity
from plugins.module_utils.model.manifest import no_holds
from plugins.module_utils.rules.resolve import resolve
from plugins.plugin_utils.variables.settings import read_settings


@pytest.fixture
def resolved():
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

    def build(app, state="RUNNING", desired="running", stale=(), active=True, incidents=(), **vitals):
        names = [program.name for program in app.programs]
        specs = {name: {"state": desired, "stopwaitsecs": 120, "guard": app.app["guard"]} for name in names}
        for program in app.programs:
            specs[program.name] |= {"kind": program.kind, "processes": 1, "max_processes": program.max_processes or 1}
            specs[program.name] |= {
                key: program.worker and program.worker[key] for key in ("instant_pickup", "scale_to_zero")
            }
        living = {**no_activity(NOW), "uptime": 3700, "in_loop": True, "memory": 40 << 20, "release": RELEASE}
        living |= {"crashes": [], "exits": [], "workers": [worker(supervisor="s" if app.app["horizon"] else "")]}
        processes = [{"group": name, "name": f"{name}_00", "state": state} for name in names if state]
        services = {"supervisor": active, "cron": False, paths.WATCHDOG: vitals.pop("watchdog", True)}
        return {
            "supported": True,
            "time": 10_000,
            "memory": 4096,
            "manifests": {
                "shop": {**no_holds(), "app": app.app, "programs": specs, "elsewhere": vitals.pop("elsewhere", {})}
            },
            "unprepared": [],
            "services": {name: {"active": each} for name, each in services.items()},
            "files": {paths.commands_file("shop"): {"ours": True, "app": "shop", "text": "", "digest": ""}},
            "supervisor": {
                "processes": processes,
                "stale": stale,
                "broken": [],
                "foreign": [],
                "includes_ours": True,
                "others": [],
            },
            "vitals": {f"{name}_00": living | vitals for name in names if state == "RUNNING"},
            "incidents": {"shop": list(incidents)},
            "undelivered": [],
            "timetables": {},
            "silenced": {},
            "full_records": vitals.pop("full_records", []),
            "edits": vitals.pop("edits", {}),
            "damaged": vitals.pop("damaged", {}),
            "monitor_silence": vitals.pop("monitor_silence", 0),
            "watchdog_silence": vitals.pop("watchdog_silence", 0),
            "verdicts": {"shop": verdict} if (verdict := vitals.pop("verdict", None)) else {},
            "unread": {"shop": vitals.pop("unread", 0)},
            "unclosed": {"shop": vitals.pop("unclosed", [])},
        }

    return build
