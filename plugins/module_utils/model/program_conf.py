"""A program's config file. The controller and the server both fill the role's template here."""

from __future__ import annotations

from string import Template

from . import paths, quoting
from .file import File
from .launcher import EXIT_ON_REQUEST, launcher_command
from .ownership import marker, ownership
from .program import DesiredState, ProgramSpec

STARTSECS = 1
AUTOSTART = {
    DesiredState.RUNNING: "true",
    DesiredState.WAITING: "false ; waits for the first deploy",
    DesiredState.STOPPED: "false ; stopped on purpose",
    DesiredState.PAUSED: "false ; paused",
    DesiredState.OFF: "false ; processes is 0",
}


def program_conf(template: str, spec: ProgramSpec) -> File:
    """The file of one of `groups_of`."""
    name = spec["name"]
    path = paths.program_file(name)
    own = {"numprocs_start": spec["first_slot"], "umask": spec["umask"], **spec["supervisor_options"]}
    startsecs = own.pop("startsecs", STARTSECS)
    text = Template(template).substitute(
        marker=marker(path, spec["app"]),
        name=name,
        command=quoting.ini_words(
            [*launcher_command(spec), spec["php"], f"{spec['path']}/artisan", *spec["arguments"]]
        ),
        processes=spec["groups"][0],
        directory=quoting.ini(spec["path"]),
        user=spec["user"],
        environment=quoting.ini_environment(spec["environment"]),
        autostart=AUTOSTART[spec["state"]],
        startsecs=startsecs,
        further_options="".join(f"{key}={quoting.ini(str(value))}\n" for key, value in own.items() if value),
        dismissed=EXIT_ON_REQUEST,
        stopwaitsecs=spec["stopwaitsecs"],
        log_dir=quoting.ini_log(spec["log_dir"]),
        log_max_size=quoting.ini_size(spec["log_max_size"]),
        log_backups=spec["log_backups"],
    )
    return {"path": path, "text": text, "mode": 0o640, "owner": "root"}


def copy_of(file: File, group: str) -> File:
    """A program's section under another name."""
    path, app = paths.program_file(group), ownership(file["path"], file["text"])[1]
    settings = file["text"].partition(f"\n[program:{paths.program_of(file['path'])}]\n")[2]
    return {**file, "path": path, "text": f"; {marker(path, app)}\n[program:{group}]\n{settings}"}
