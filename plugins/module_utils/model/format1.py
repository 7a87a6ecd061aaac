"""The migration from format 1, which kept part of an app's state in its config files and not in its manifest."""

from __future__ import annotations

import contextlib
import posixpath
import shlex
from collections.abc import Callable
from typing import Any

from . import paths, quoting
from .app import App, Controls, ProgramSettings, programs_by_name
from .program import DesiredState, ProgramSpec, Runner, program_spec

METRICS_TARGETS = f"{paths.LIB}/metrics"
STATES = {
    "false ; waits for the first deploy": DesiredState.WAITING,
    "false ; stopped on purpose": DesiredState.STOPPED,
}
TIME_LIMIT = 20
STOPWAITSECS = 120

Read = Callable[[str], "str | None"]


def migrated(old: dict[str, Any], read: Read) -> Any:
    """The manifest in format 2. Its programs are described as they run, which is without the guard."""
    app: Any = {**old["app"], "guard": True, "max_wait": 900, "daemons": [], "nice": None, "umask": None, "php_ini": {}}
    more: dict[str, Any] = {"max_wait": None, "max_processes": None, "arguments": []}
    app["workers"] = [{**worker, **more, **_no_controls()} for worker in app["workers"]]
    app["horizon"] = app["horizon"] and {**app["horizon"], **_no_controls()}
    specs = [_spec(app, name, declared, old["margin"], read) for name, declared in programs_by_name(app).items()]
    metrics = _settings(read(f"{METRICS_TARGETS}/{app['name']}"))
    return {
        **old,
        "format": 2,
        "app": app,
        "programs": {spec["name"]: spec for spec in specs},
        "time_limit": int(metrics.get("time_limit", TIME_LIMIT)),
        "metrics_dir": posixpath.dirname(metrics["output"]) if metrics else None,
        "alert_url": None,
        "heartbeat_url": None,
        "untimed_jobs": False,
        "elsewhere": {},
    }


def _no_controls() -> Controls:
    return {"nice": None, "umask": None, "php_ini": {}, "max_memory": None, "supervisor_options": {}}


def _settings(text: str | None) -> dict[str, str]:
    return dict(line.split("=", 1) for line in (text or "").split("\n") if "=" in line)


def _spec(app: App, name: str, declared: ProgramSettings, margin: int, read: Read) -> ProgramSpec:
    """A file that was deleted or edited by hand gives way to the defaults."""
    program = paths.program_name(app, name)
    settings = _settings(read(paths.program_file(program)))
    wait, php, home = settings.get("stopwaitsecs", ""), app["php"], f"/home/{app['user']}"
    with contextlib.suppress(KeyError, IndexError, ValueError):
        php = shlex.split(_unescaped(settings["command"]))[1]
        variables = shlex.shlex(_unescaped(settings["environment"]), posix=True)
        variables.whitespace, variables.whitespace_split = ",", True
        home = next(variables).removeprefix("HOME=")
    state = STATES.get(settings.get("autostart", ""), DesiredState.RUNNING)
    spec = program_spec(
        app, program, declared, Runner(php, home), state, int(wait) if wait.isdecimal() else STOPWAITSECS, margin
    )
    return {**spec, "guard": False}


def _unescaped(value: str) -> str:
    return value.replace(quoting.NOTHING, "").replace("%%", "%")
