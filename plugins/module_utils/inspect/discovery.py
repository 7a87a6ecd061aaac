"""Find every Laravel worker and daemon on a host, and describe it without a secret. Nothing changes."""

from __future__ import annotations

import contextlib
import os
import re
import signal
from collections import Counter
from functools import cache
from typing import Any

from ..host import accounts, files, supervisord_processes, system, units
from ..host.config import Config, Origin, Section, complaint, library, load
from ..host.supervisord import Supervisord
from ..model import paths
from ..model.activity import Process
from ..model.arguments import read_arguments, read_daemon_arguments
from ..model.audit import AuditRequest, Discovery, FoundProgram, Log, Unparsed, UnparsedCause
from ..model.carried import Carried, carried_by
from ..model.errors import StokerError
from ..model.invocation import Invocation
from ..model.unmanaged import Location, Manager
from . import unparsed
from .declared import Declarations
from .installations import Installations, Key, is_root, key_of
from .other_programs import OtherPrograms

CONFIGS = (paths.SUPERVISOR_CONF, "/etc/supervisord.conf")
STREAMS = ("stdout_logfile", "stderr_logfile")
AUTORESTART = {"RestartUnconditionally": "true", "RestartWhenExitUnexpected": "unexpected"}
# The keys of supervisor_options, each with the values that are not worth carrying.
CARRIED_KEYS = {
    "priority": (999,),
    "startsecs": (0, 1),
    "serverurl": (None,),
    "stdout_syslog": (False,),
    "stdout_events_enabled": (False,),
    "stdout_capture_maxbytes": (0,),
}

_account = cache(accounts.account)


def discover(request: AuditRequest) -> Discovery:
    running = {} if request["config"] else supervisord_processes.main_files()
    found: Discovery = {
        "config": _main_file(request["config"] or next(iter(running), None)),
        "answers": False,
        "stop_limit": None,
        "programs": [],
        "installations": [],
        "unparsed": [
            unparsed.entry(path, Origin(path, 1), UnparsedCause.OTHER_SUPERVISORD) for path in list(running)[1:]
        ],
        "taken": [],
        "managed": sorted(filter(None, files.by_app())),
    }
    installations = Installations(request)
    others = OtherPrograms(installations)
    if main := found["config"]:
        config = load(main=main, pid=running.get(main))
        _read_supervisor(found, config, main, installations)
        others.add_schedulers_of(config)
    others.search()
    found["programs"] += others.programs
    found["unparsed"] += others.unparsed
    found["installations"] = installations.inspect()
    plain: Discovery = _first_lines(found)
    return plain


def _read_supervisor(found: Discovery, config: Config, main: str, installations: Installations) -> None:
    found["answers"], processes, stale, refusal = _daemon_state(config, main)
    calls = {section.header: call for section in config.sections if (call := section.invocation())}
    reader = ProgramReader(config, installations, processes, stale)
    workers = [section for section in config.sections if section.header in calls]
    found["programs"] = [reader.program(section, calls[section.header]) for section in workers]
    found["unparsed"] += _unparsed(config, main, set(calls), processes, refusal)
    found["stop_limit"] = _stop_limit()
    found["taken"] = _taken(config, {program["name"] for program in found["programs"] if _is_offered(program)})


def _is_offered(program: FoundProgram) -> bool:
    """Whether the generated variables take it over. A daemon that is switched off is not in them, and so stays."""
    return not program["declared"] and (not program["daemon"] or program["autostart"] or program["running"])


def _main_file(given: str | None) -> str | None:
    if given and not os.path.isfile(given):
        raise StokerError(f"queue_audit_config: {given} does not exist on this host.")
    main = given or next(filter(os.path.isfile, CONFIGS), None)
    with contextlib.suppress(ImportError):
        if main and library("options"):
            return main
    if supervisord_processes.running():
        raise StokerError(
            "supervisord runs, but this Python cannot import it. Set ansible_python_interpreter to its Python."
            if main
            else "supervisord runs, but its config file was not found. Set queue_audit_config to that file."
        )
    return None


def _daemon_state(config: Config, main: str) -> tuple[bool, list[Process], set[str], str | None]:
    """Whether it answers, its processes, the groups that differ from their files, and why it refuses the files."""
    supervisord = Supervisord(config)
    if not supervisord.answers():
        return False, [], set(), complaint(config, main)
    processes = supervisord.processes()
    try:
        return True, processes, supervisord.reread(), None
    except StokerError as error:
        return True, processes, set(), str(error).rpartition("CANT_REREAD: ")[2]


def _unparsed(config: Config, main: str, read: set[str], processes: list[Process], why: str | None) -> list[Unparsed]:
    found = unparsed.broken(config)
    if why and not found:
        found.append(unparsed.entry(main, Origin(main, 1), UnparsedCause.BROKEN, why))
    return found + unparsed.unreadable(config, read) + unparsed.without_file(config, main, processes)


def _taken(config: Config, adoptable: set[str]) -> list[str]:
    """The names of the programs and groups that an adoption leaves, and of the files that hold them."""
    staying = [section for section in config.sections if section.name not in adoptable]
    kept = {*(section.file for section in staying), *(fault.file for fault in config.faults)}
    kept |= set(config.texts) - {section.file for section in config.sections}
    names = [name for section in staying for name in (section.name, section.group)]
    return sorted(set(filter(None, [*names, *map(paths.program_of, kept)])))


def _stop_limit() -> int | None:
    if not system.has_systemd():
        return None
    shown = system.run("systemctl", "show", "-p", "LoadState,TimeoutStopUSec", "supervisor", check=False).stdout
    limit = re.search(r"TimeoutStopUSec=(\d.*)", shown)
    return int(units.seconds(limit[1])) if limit and "LoadState=loaded" in shown else None


def _first_lines(value: Any) -> Any:
    """A wrongly indented line, or a stray %s, carries other settings into a path or a name."""
    if isinstance(value, dict):
        return {key: _first_lines(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_first_lines(item) for item in value]
    return re.sub(r"(\n|\{').*", "...", value, flags=re.S) if isinstance(value, str) else value


def _location(origin: Origin) -> Location:
    return {"file": origin.file, "line": origin.line}


def _log_files(process: Any) -> dict[str, str]:
    given = {key: getattr(process, key) for key in STREAMS}
    return {key: path for key, path in given.items() if isinstance(path, str) and not path.startswith("/dev/")}


def _carried(process: Any, call: Invocation) -> Carried:
    carried = carried_by(call)
    if process.umask is not None and not carried["umask"]:
        carried["umask"] = f"{process.umask:03o}"
    for key, usual in CARRIED_KEYS.items():
        if (value := getattr(process, key)) not in usual:
            carried["supervisor_options"][key] = None if re.search("[@?]", str(value)) else value  # a URL's password
    return carried


@cache
def _writable_at(folder: str, user: str | None, app: str) -> str | None:
    usable = user and os.path.isabs(folder) and os.path.isfile(f"{app}/artisan")
    return accounts.log_folder(folder, _account(user), app)["writable_at"] if usable else None


class ProgramReader:
    def __init__(self, config: Config, installations: Installations, processes: list[Process], stale: set[str]) -> None:
        self.config, self.installations, self.stale = config, installations, stale
        self.declarations = Declarations(config)
        self.running = {(process["group"], process["name"]) for process in processes if process["pid"]}
        self.rotators = Counter(
            os.path.normpath(path)
            for section in config.sections
            for process in section.processes
            for key, path in _log_files(process).items()
            if getattr(process, f"{key}_maxbytes")
        )

    def program(self, section: Section, call: Invocation) -> FoundProgram:
        first, source = section.processes[0], self.config.sources[section.header]
        if call.is_daemon:
            arguments = read_daemon_arguments(call.arguments)
        else:
            arguments = read_arguments(call.arguments, call.command != "horizon")
        user = self._user(first, call)
        key = key_of(call, user, {**first.environment, **call.environment}, arguments)._replace(
            php_ini=tuple(self.declarations.php_ini(section).items()),
            may_boot=self.declarations.may_boot(section),
            inherited=tuple(self.config.environment.items()),
        )
        return {
            "manager": Manager.SUPERVISOR,
            "unit": None,
            "overlaps": False,
            "name": section.name,
            "location": _location(source.headers[-1]),
            "keys": {name: _location(origin) for name, origin in source.keys.items()},
            "also_in": [_location(origin) for origin in source.headers[:-1]],
            "folded": [
                name
                for name, value in self.config.parser.items(section.header)
                if name not in ("command", "environment") and "\n" in value
            ],
            "installation": self.installations.add(key, call, arguments),
            "declared": self.declarations.of(section),
            "command": call.command,
            "daemon": call.is_daemon,
            "uniform": all(process.command == first.command for process in section.processes),
            "arguments": arguments,
            "carried": _carried(first, call),
            "launcher": call.launcher,
            "wrappers": call.wrappers,
            "parent": call.parent,
            "other_commands": call.other_commands,
            "root": is_root(user),
            "processes": len(section.processes),
            "autostart": first.autostart,
            "autorestart": AUTORESTART.get(getattr(first.autorestart, "__name__", ""), "false"),
            "startsecs": first.startsecs,
            "startretries": first.startretries,
            "stopsignal": signal.Signals(first.stopsignal).name.removeprefix("SIG"),
            "stopwaitsecs": first.stopwaitsecs,
            "stopasgroup": first.stopasgroup,
            "logs": self._logs(first, key),
            "running": any((section.group, process.name) in self.running for process in section.processes),
            "differs": section.group in self.stale,
        }

    def _user(self, process: Any, call: Invocation) -> str:
        user = call.user or self.config.parser.get("supervisord", "user", fallback="0")
        if process.uid is not None and not call.user:
            user = str(process.uid)
        return accounts.user_name(int(user)) if user.isdecimal() else user

    def _logs(self, process: Any, key: Key) -> list[Log]:
        return [
            {
                "key": name,
                "path": path,
                "rotated_by": self.rotators[os.path.normpath(path)],
                "writable_at": _writable_at(os.path.dirname(path), key.user, key.path),
            }
            for name, path in _log_files(process).items()
        ]
