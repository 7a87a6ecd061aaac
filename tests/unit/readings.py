"""Builders for what a server reads of its workers."""

from plugins.module_utils.model.record import ABSENT

RELEASE = "/srv/shop/releases/2"
NOW = 1000.0


def record(**fields):
    sleeping = {"launcher": 1, "process": "shop-worker_00", "supervisor": "", "release": RELEASE, "born": 0}
    sleeping |= {"state": "sleeping", "since": NOW - 1, "limit": 63, "ready": True, "failed_polls": 0}
    return {**ABSENT, **sleeping, "clock": "uptime", "idle": True, "waiting": 0, "counted": 0, **fields}


def worker(guarded=True, supervisor="", age=3700, in_loop=True, release=RELEASE, **fields):
    own = record(supervisor=supervisor, release=release, **fields) if guarded else None
    return {
        "pid": 7,
        "supervisor": supervisor,
        "age": age,
        "in_loop": in_loop,
        "runs": False,
        "leaving": False,
        "release": release,
        "record": own,
    }


def attempt(outcome="succeeded", **fields):
    found = {"time": NOW, "job": "App\\Jobs\\Export", "uuid": "u", "queue": "redis:default", "attempt": 1}
    found |= {"outcome": outcome, "given_up": False, "exception": "", "message": "", "wait": 0.5, "seconds": 1}
    found |= {"memory": 1 << 20, "timeout": 60, "own_timeout": False, "process": "shop-worker_00"}
    return {**found, "release": RELEASE, "count": 1, "exit_status": None, **fields}


def incident(kind, limit=10, **fields):
    found = {"kind": kind, "process": "shop-worker_00", "supervisor": "", "job": "App\\Jobs\\Export", "limit": limit}
    return {**found, "time": 0, "count": 1, **fields}
