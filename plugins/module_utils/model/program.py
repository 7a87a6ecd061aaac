"""A Supervisor program as the collection wants it. Its config files are only ever derived from this."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypedDict

from .app import App, ProgramSettings, Worker, php_ini_of, worker_options
from .enums import TextEnum
from .ownership import digest
from .pickup import Pickup

LARAVEL_MEMORY = 128
MOST_PROCESSES = 4000  # on a host
LIVE_KEYS = ("processes", "max_processes", "groups", "instant_pickup", "scale_to_zero")  # need no restart


class Kind(TextEnum):
    WORKER = "worker"
    HORIZON = "horizon"
    DAEMON = "daemon"


class DesiredState(TextEnum):
    RUNNING = "running"
    WAITING = "waiting"  # for the app's first deploy
    OFF = "off"  # by processes: 0
    STOPPED = "stopped"  # by the operator
    PAUSED = "paused"  # likewise
    DRAINED = "drained"  # with its whole app; otherwise it would run, or wait for a deploy


OPERATORS_STATES = (DesiredState.STOPPED, DesiredState.PAUSED)


class ProgramSpec(TypedDict):
    name: str
    app: str
    kind: Kind
    state: DesiredState
    php: str
    path: str
    arguments: list[str]  # what follows artisan
    user: str
    environment: dict[str, str]
    processes: int  # that always run; the slots after them are spares, up to max_processes
    max_processes: int
    groups: list[int]  # the sizes of the Supervisor groups that hold its slots
    instant_pickup: Pickup
    scale_to_zero: bool  # its first slot has a lookout in place of a worker that has long been idle
    first_slot: int  # 0, except in the spec of one further group
    stopwaitsecs: int
    margin: int
    guard: bool
    nice: int
    umask: str | None
    php_ini: str  # a digest of the settings, which have a file of their own; empty if there are none
    memory: int  # megabytes at which a worker is recycled
    max_memory: int | None
    supervisor_options: dict[str, str]
    log_dir: str
    log_max_size: int
    log_backups: int


class ProgramUpdate(TypedDict, total=False):
    """What `restart`, `control` and `scale` may change in a spec."""

    state: DesiredState
    stopwaitsecs: int
    guard: bool
    processes: int
    max_processes: int
    groups: list[int]
    scale_to_zero: bool


class Runner(NamedTuple):
    """What only the server knows of how an app is run."""

    php: str
    home: str

    def environment(self, app: App, own: Mapping[str, str]) -> dict[str, str]:
        return dict(sorted({"HOME": self.home, "USER": app["user"], **app["environment"], **own}.items()))


def program_spec(
    app: App, name: str, declared: ProgramSettings, runner: Runner, state: DesiredState, stopwaitsecs: int, margin: int
) -> ProgramSpec:
    """A worker's `processes` and `max_processes` must be numbers by now."""
    given: Any = declared
    kind = Kind.DAEMON if "command" in given else Kind.WORKER if "queue" in given else Kind.HORIZON
    to_zero, ini = given.get("scale_to_zero", False), php_ini_of(app, declared)
    least, most = slots_for(given.get("processes", 1), given.get("max_processes"), to_zero)
    return {
        "name": name,
        "app": app["name"],
        "kind": kind,
        "state": state,
        "php": runner.php,
        "path": app["path"],
        "arguments": _work_command(given) if kind == Kind.WORKER else given.get("command", ["horizon"]),
        "user": app["user"],
        "environment": runner.environment(app, given.get("environment", {})),
        "processes": least,
        "max_processes": most,
        "groups": [most],
        "instant_pickup": given.get("instant_pickup", Pickup.OFF),
        "scale_to_zero": to_zero,
        "first_slot": 0,
        "stopwaitsecs": stopwaitsecs,
        "margin": margin,
        "guard": app["guard"] and kind != Kind.DAEMON,
        "nice": (app["nice"] if declared["nice"] is None else declared["nice"]) or 0,
        "umask": declared["umask"] or app["umask"],
        "php_ini": digest(json.dumps(ini, sort_keys=True))[:12] if ini else "",
        "memory": given.get("memory") or LARAVEL_MEMORY,
        "max_memory": declared["max_memory"],
        "supervisor_options": declared["supervisor_options"],
        "log_dir": app["log_dir"],
        "log_max_size": app["log_max_size"],
        "log_backups": app["log_backups"],
    }


def slots_for(processes: int, max_processes: int | None, scale_to_zero: bool) -> tuple[int, int]:
    """How many slots are never spares, and how many there are. A program that scales to zero grows from one."""
    return 1 if scale_to_zero else max(1, processes), max(1, processes, max_processes or 0)


def limits_text(spec: ProgramSpec) -> str:
    """What may change under a running process. The launcher reads the first line, and the guard both."""
    return f"{spec['processes']} {spec['max_processes']}\n{spec['instant_pickup']} {spec['scale_to_zero']:d}\n"


def _work_command(worker: Worker) -> list[str]:
    options = [f"--{name}={value}" if value else f"--{name}" for name, value in worker_options(worker).items()]
    return ["queue:work", *filter(None, [worker["connection"]]), *options, *worker["arguments"]]


def is_elastic(spec: ProgramSpec) -> bool:
    return spec["max_processes"] > spec["processes"]


def groups_of(specs: Iterable[ProgramSpec]) -> dict[str, ProgramSpec]:
    """A spec for each Supervisor group. A program's first group has its name, and a further one is NAME@FIRST_SLOT."""
    found: dict[str, ProgramSpec] = {}
    for spec in specs:
        for first, size in zip(itertools.accumulate([0, *spec["groups"]]), spec["groups"], strict=False):
            name = f"{spec['name']}@{first}" if first else spec["name"]
            found[name] = {**spec, "name": name, "first_slot": first, "groups": [size]}
    return found


def resized(spec: ProgramSpec, installed: ProgramSpec, is_scaled: bool = False) -> ProgramSpec:
    """Keep the groups of an elastic or scaled program that changes only its numbers.

    The environments must be equal.
    """
    old, new = ({**each, "environment": None} for each in (installed, spec))
    if any(old[key] != new[key] for key in new if key not in LIVE_KEYS):
        return spec
    if not (is_scaled or is_elastic(spec) or is_elastic(installed) or spec["processes"] == installed["processes"]):
        return spec
    return {**spec, "groups": groups_for(spec["max_processes"], installed)}


def groups_for(slots: int, installed: ProgramSpec) -> list[int]:
    """Supervisor restarts a group that it resizes. So further slots get a further group, and surplus ones stand by."""
    kept = [each["groups"][0] for each in groups_of([installed]).values() if each["first_slot"] < slots]
    missing = slots - sum(kept)
    return kept + [missing] * (missing > 0)
