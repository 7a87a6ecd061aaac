"""Copies and edits of a program's section, which only the role's template makes from nothing."""

from __future__ import annotations

import re

from . import paths, quoting
from .file import File
from .launcher import EXIT_ON_REQUEST, launcher_command
from .ownership import marker, ownership
from .program import DesiredState, ProgramSpec, groups_of

STARTSECS = 1
AUTOSTART = {
    DesiredState.RUNNING: "true",
    DesiredState.WAITING: "false ; waits for the first deploy",
    DesiredState.STOPPED: "false ; stopped on purpose",
    DesiredState.PAUSED: "false ; paused",
    DesiredState.DRAINED: "false ; drained",
    DesiredState.OFF: "false ; processes is 0",
}
# As in the template. A deploy must not load a hand edit of these, which no rule has checked.
SAFE_KEYS = {
    "process_name": "%(program_name)s_%(process_num)02d",
    "autorestart": "true",
    "exitcodes": f"0,{EXIT_ON_REQUEST}",
    "stopsignal": "WINCH",
    "stopasgroup": "true",
    "killasgroup": "true",
}
UPDATED_KEYS = ("command", "environment", "autostart", "stopwaitsecs", "user", "directory", "numprocs", *SAFE_KEYS)
FORMAT_1_LINES = {
    "=4\nstartretries=1000000\n\n": f"={STARTSECS}\nstartretries=1000000\nexitcodes=0,{EXIT_ON_REQUEST}\n\n",
    "The launcher turns it into TERM for the worker alone.": "The worker takes it as a request to leave after its job.",
}


def command_of(spec: ProgramSpec) -> list[str]:
    return [*launcher_command(spec), spec["php"], f"{spec['path']}/artisan", *spec["arguments"]]


def copy_of(file: File, group: str) -> File:
    """A program's section under another name."""
    path, app = paths.program_file(group), ownership(file["path"], file["text"])[1]
    settings = file["text"].partition(f"\n[program:{paths.program_of(file['path'])}]\n")[2]
    return {**file, "path": path, "text": f"; {marker(path, app)}\n[program:{group}]\n{settings}"}


def with_keys(file: File, **keys: object) -> File:
    """Each key keeps its place, and one that the section lacks comes last."""
    text = file["text"]
    for key, value in keys.items():
        before, *after = re.split(rf"^{key}[ \t]*[=:].*(?:\n[ \t]+\S.*)*\n?", text, flags=re.M | re.I)
        text = "".join([before, f"{key}={value}\n", *after])
    return {**file, "text": text}


def with_spares(section: File, spec: ProgramSpec) -> list[File]:
    """The file of each of a program's groups."""
    return [section] + [
        with_keys(copy_of(section, name), numprocs=group["groups"][0], numprocs_start=group["first_slot"])
        for name, group in groups_of([spec]).items()
        if group["first_slot"]
    ]


def edited(installed: File, spec: ProgramSpec) -> File:
    """A section of any format, as the template would give it once `restart` or `control` has updated the spec."""
    section = copy_of(installed, spec["name"])
    for old, new in FORMAT_1_LINES.items():
        section["text"] = section["text"].replace(old, new)
    return with_keys(
        section,
        command=quoting.ini_words(command_of(spec)),
        environment=quoting.ini_environment(spec["environment"]),
        autostart=AUTOSTART[spec["state"]],
        stopwaitsecs=spec["stopwaitsecs"],
        user=spec["user"],
        directory=quoting.ini(spec["path"]),
        numprocs=spec["groups"][0],
        **SAFE_KEYS,
    )
