"""Where things are on a server, and how the collection knows its own files."""

from __future__ import annotations

import hashlib
import re

from .model import App, Survey

FORMAT = 1
SUPERVISOR_CONF = "/etc/supervisor/supervisord.conf"
PROGRAMS = "/etc/supervisor/conf.d"
DROP_IN = "/etc/systemd/system/supervisor.service.d/queue-workers.conf"
CRON = "/etc/cron.d"
SCRIPTS = "/etc/queue-workers"
LIB = "/usr/local/lib/queue-workers"
LAUNCHER = f"{LIB}/launch"
DRAIN = f"{LIB}/drain"
STATE = "/var/lib/queue-workers"
MANIFESTS = f"{STATE}/apps"
SLOTS = f"{STATE}/slots"
ADOPTED = f"{STATE}/adopted"
RUN = "/run/queue-workers"
LOGS = "/var/log/queue-workers"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

HANDOVER = "@handover-"
STARTSECS = 4  # outlasts a worker's first idle sleep, so its second poll is part of the proof
DESCRIPTORS = 65536

# The values of a program's autostart line. The file is the record of why a program does not run.
RUNS = "true"
WAITS = "false ; waits for the first deploy"
HELD = "false ; stopped on purpose"

HIDDEN = "********"
_MARKER = re.compile(
    r"\A(?:#!.*\n)?[;#] Managed by stoker\.laravel \(format \d+(?:, app (\S+))?, file (\S+)\)",
)
_SECRETS = re.compile(r"^([ \t]*environment[ \t]*[=:]|export \w+=).*(?:\n(?:[ \t]*\n)*[ \t]+\S.*)*", re.M | re.I)


def program_file(program: str) -> str:
    return f"{PROGRAMS}/{program}.conf"


def program_of(path: str) -> str | None:
    folder, _, name = path.rpartition("/")
    return name.removesuffix(".conf") if folder == PROGRAMS else None


def program_of_group(group: str) -> str:
    """The program that a group belongs to: its own, or the one whose handover it is."""
    return group.partition(HANDOVER)[0]


def manifest_file(app: str) -> str:
    return f"{MANIFESTS}/{app}.json"


def cron_file(app: str) -> str:
    return f"{CRON}/queue-workers-{app.replace('.', '_')}"  # cron skips a file with a dot in its name


def script_file(app: str) -> str:
    return f"{SCRIPTS}/{app}.sh"


def scheduler_log(app: App) -> str:
    return f"{app['log_dir']}/{app['name']}.scheduler.log"


def program_name(app: App, worker: str) -> str:
    return f"{app['name']}-{worker}"


def program_names(app: App) -> list[str]:
    names = [worker["name"] for worker in app["workers"]] + (["horizon"] if app["horizon"] else [])
    return [program_name(app, name) for name in names]


def marker(path: str, app: str | None) -> str:
    """The first comment of a file. It names the file, so a copy under another name is not taken for ours."""
    owner = f", app {app}" if app else ""
    name = path.rpartition("/")[2]
    return f"Managed by stoker.laravel (format {FORMAT}{owner}, file {name}). Edits are overwritten."


def ownership(path: str, text: str) -> tuple[bool, str | None]:
    """Whether the collection wrote a file, and for which app."""
    folder, _, name = path.rpartition("/")
    if folder == MANIFESTS:
        return True, name.removesuffix(".json")
    found = _MARKER.match(text)
    return (True, found[1]) if found and found[2] == name else (False, None)


def shown(path: str, text: str) -> str:
    """The text of one of our files as it may be printed."""
    return "" if path.startswith(MANIFESTS) else _SECRETS.sub(rf"\1{HIDDEN}", text)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def option(text: str, key: str) -> str:
    """One line's value in a program file that the collection wrote."""
    found = re.search(rf"^{key}=(.*)$", text, re.M)
    return found[1] if found else ""


def installed(survey: Survey, program: str, key: str) -> str:
    """One line's value in a program's file on a surveyed server."""
    file = survey["files"].get(program_file(program))
    return option(file["text"], key) if file else ""


def edited(text: str, options: dict[str, str]) -> str:
    return re.sub(r"^(\w+)=(.*)$", lambda line: f"{line[1]}={options.get(line[1], line[2])}", text, flags=re.M)
