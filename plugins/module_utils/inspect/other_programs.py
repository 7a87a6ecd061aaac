"""For the audit: the workers of units, crontabs and schedules, described as programs."""

from __future__ import annotations

from ..host import accounts, files
from ..host.config import Config, Origin
from ..model import paths
from ..model.arguments import read_arguments
from ..model.audit import FoundProgram, Unparsed, UnparsedCause
from ..model.carried import carried_by
from ..model.invocation import SCHEDULERS, Invocation, invocation, mentions_worker
from ..model.unmanaged import NO_LIMIT
from . import starts, unparsed
from .declared import Declarations
from .installations import Installations, Key, is_root, key_of
from .starts import Start


def _worth_reading(text: str) -> bool:
    return mentions_worker(text) or any(name in text for name in SCHEDULERS) or bool(unparsed.worker_scripts(text, "/"))


class OtherPrograms:
    def __init__(self, installations: Installations) -> None:
        self.installations = installations
        self.programs: list[FoundProgram] = []
        self.unparsed: list[Unparsed] = []
        self.schedulers: dict[Key, Origin] = {}
        self.run_by_root: set[Key] = set()

    def add_schedulers_of(self, config: Config) -> None:
        declarations = Declarations(config)
        for section in (each for each in config.sections if each.processes and declarations.may_boot(each)):
            first = section.processes[0]
            if call := invocation(first.command, first.directory, SCHEDULERS):
                user, origin = call.user or accounts.user_name(first.uid or 0), Origin(section.file, section.line)
                self._add_scheduler(call, user, {**first.environment, **call.environment}, origin, config)

    def search(self) -> None:
        """An app's schedule is known once the app is booted, and so comes last."""
        found = starts.on_host(_worth_reading)
        for start in found:
            if start.call and start.is_scheduler:
                self._add_scheduler(start.call, start.user, start.environment, Origin(**start.location))
            elif start.call:
                self._add(start, start.call)
        self.unparsed += unparsed.unreadable_starts(found)
        self._add_managed_schedulers()
        self.installations.inspect()
        self._read_schedules()

    def _add_scheduler(
        self, call: Invocation, user: str, environment: dict[str, str], origin: Origin, config: Config | None = None
    ) -> None:
        arguments = read_arguments(call.arguments, takes_connection=False)
        inherited = tuple(config.environment.items()) if config else ()
        key = key_of(call, user, environment, arguments)._replace(inherited=inherited)
        if is_root(user):
            self.run_by_root.add(key)
        self.installations.add(key, call, arguments)
        self.schedulers.setdefault(key, origin)

    def _add_managed_schedulers(self) -> None:
        """An app that has a program is booted anyway."""
        booted = {key.path for key in self.installations.uses}
        for name, manifest in files.manifests().items():
            app = manifest["app"]
            if app["scheduler"] and manifest["inspect"] and app["path"] not in booted:
                call = Invocation(app["path"], SCHEDULERS[0], php=app["php"])
                self._add_scheduler(call, app["user"], app["environment"], Origin(paths.commands_file(name), 1))

    def _read_schedules(self) -> None:
        """Each app's once, and by preference as its scheduler sees it."""
        schedules, read = self.installations.schedules, set()
        for key in dict.fromkeys([*self.schedulers, *self.installations.uses]):
            folder = self.installations.inspected[key]["folder"]
            if key.user and schedules.get(key) is not None and folder not in read:
                read.add(folder)
                found = starts.in_schedule(schedules[key], key.path, key.user)
                self.unparsed += unparsed.unreadable_starts(found)
                for start in found:
                    if start.call and not start.is_scheduler:
                        self._add(start, start.call, key)
        for key, origin in self.schedulers.items():
            installation = self.installations.inspected[key]
            if installation["facts"]["deployed"] and installation["folder"] not in read:
                name = f"the schedule of {key.path}"
                self.unparsed.append(unparsed.entry(name, origin, UnparsedCause.SCHEDULE_UNREAD))

    def _add(self, start: Start, call: Invocation, scheduler: Key | None = None) -> None:
        arguments, unit = read_arguments(call.arguments, call.command != "horizon"), start.unit
        key = key_of(
            call, start.user, {**dict(scheduler.environment if scheduler else ()), **start.environment}, arguments
        )
        if scheduler:
            key = key._replace(php=scheduler.php, inherited=scheduler.inherited)
        repeats = sum(each["name"].partition(" #")[0] == start.name for each in self.programs)
        self.programs.append(
            {
                "manager": start.manager,
                "unit": unit,
                "overlaps": start.overlaps,
                "name": f"{start.name} #{repeats + 1}" if repeats else start.name,
                "location": start.location,
                "keys": start.keys,
                "also_in": [],
                "folded": [],
                "installation": self.installations.add(key, call, arguments),
                "declared": None,
                "command": call.command,
                "daemon": False,
                "uniform": True,
                "arguments": arguments,
                "carried": carried_by(call),
                "launcher": False,
                "wrappers": call.wrappers,
                "parent": call.parent,
                "other_commands": call.other_commands,
                "root": is_root(start.user) or scheduler in self.run_by_root,
                "processes": len(unit["names"]) if unit else 1,
                "autostart": True,
                "autorestart": "true",
                "startsecs": 0,
                "startretries": 0,
                "stopsignal": unit["kill_signal"] if unit else "TERM",
                "stopwaitsecs": unit["stop_limit"] if unit else NO_LIMIT,
                "stopasgroup": False,
                "logs": [],
                "running": bool(unit and unit["running"]),
                "differs": False,
            }
        )
