"""Start one app's tick and housekeeping for each minute, once."""

from __future__ import annotations

import copy
import math
import os
import socket
import subprocess
import time
from typing import Any

from ..host import files, saved_state, tasks
from ..host.saved_state import Topic
from ..model import paths
from ..model.manifest import Manifest
from ..model.ownership import digest
from ..model.tasks import INTERRUPT, MINUTE, OWNER, SCHEDULE_RUN, Command, Run, RunKind, Say, TickKind, minute_of
from ..model.timetable import SET_BACK, Timetable, excuse
from . import starting
from .bookkeeper import Bookkeeper

SWEEP_EVERY, RETRY_AFTER = 30, 5
MACHINE = "/sys/class/dmi/id/product_uuid"  # tells two copies of one disk apart


class AppScheduler:
    def __init__(self, manifest: Manifest, commands: list[Command], timetable: Timetable) -> None:
        self.manifest, self.commands, self.timetable = manifest, commands, timetable
        self.name, self.books = manifest["app"]["name"], Bookkeeper(manifest["app"], timetable)
        self.saved: Timetable | None = None
        self.processes: list[subprocess.Popen[bytes]] = []
        self.swept = -math.inf
        self.retry_at: float | None = None
        if not saved_state.is_of_this_boot(self.name, Topic.TIMETABLE):
            timetable["heard"], timetable["sweep"] = time.time(), bool(timetable["tasks"])
            for task in timetable["tasks"].values():
                task["lost"] = bool(task["pending"])

    def renew(self, manifest: Manifest, commands: list[Command]) -> None:
        """Sub-minute tasks follow new settings as they do a new release."""
        if (manifest["app"], manifest["drained"]) != (self.manifest["app"], self.manifest["drained"]):
            tasks.interrupt(self.name)
        self.manifest, self.books.app, self.commands = manifest, manifest["app"], commands

    def is_due(self, minute: int) -> bool:
        return not 0 <= self.timetable["minute"] - minute <= SET_BACK

    def start_minute(self, minute: int) -> None:
        """The minute is on disk before anything starts, so that neither a restart nor a power cut runs it twice."""
        last, self.timetable["minute"] = self.timetable["minute"], minute
        is_ticking = SCHEDULE_RUN in self.commands and not self.manifest["drained"]
        if not is_ticking:
            excuse(self.timetable, time.time())
        if SCHEDULE_RUN not in self.commands or not self.manifest["app"]["guard"]:
            self.timetable["tasks"] = {key: own for key, own in self.timetable["tasks"].items() if key in self.own_keys}
        self.save()
        if is_ticking:
            self._tick(TickKind.MINUTE, minute, {})
        for command in self.commands:  # housekeeping that was due while the host was down is made up for
            if command != SCHEDULE_RUN and command.next_after(min(last, minute - MINUTE)) <= minute:
                self._housekeep(command)
        self._rotate_log()

    @property
    def own_keys(self) -> list[str]:
        return [command.name for command in self.commands]

    def look(self) -> None:
        self.processes = [process for process in self.processes if process.poll() is None]
        for tick in self.books.look(self.own_keys):
            self._follow_up(tick)
        if self.retry_at and time.time() >= self.retry_at:
            if minute_of(self.retry_at) == minute_of(time.time()):
                self._tick(TickKind.MINUTE, minute_of(self.retry_at), {})
            self.retry_at = None
        is_needed = self.timetable["sweep"] and SCHEDULE_RUN in self.commands and self.manifest["app"]["guard"]
        if is_needed and time.monotonic() - self.swept > SWEEP_EVERY:
            self.swept, self.timetable["sweep"] = time.monotonic(), False
            self._tick(TickKind.SWEEP, minute_of(time.time()), {})
        self.save()

    def save(self) -> None:
        if self.timetable != self.saved and os.path.exists(paths.commands_file(self.name)):
            saved_state.save(self.name, Topic.TIMETABLE, self.timetable, on_disk=True)
            self.saved = copy.deepcopy(self.timetable)

    def _follow_up(self, tick: Run) -> None:
        kind, minute = tick.lines[0]["key"], minute_of(time.time())
        if kind == TickKind.SWEEP and not (tick.said(Say.LOADED) or tick.said(Say.ABSENT)):
            self.timetable["sweep"] |= not self.timetable["is_plain"]  # its store may be away
        if (
            kind == TickKind.MINUTE
            and tick.ran_nothing
            and tick.lines[0]["time"] == minute_of(time.time() + RETRY_AFTER)
        ):
            self.retry_at = time.time() + RETRY_AFTER  # as at a boot, when the cache may come a moment later
        repeats = {line["key"]: {"time": line["time"], "started": line["started"]} for line in tick.said(Say.REPEAT)}
        if repeats and tick.lines[0]["time"] == minute:
            self._tick(TickKind.REPEATS, minute, repeats)

    def _tick(self, kind: TickKind, minute: int, repeats: dict[str, dict[str, Any]]) -> None:
        app, folder = self.manifest["app"], self.books.folder
        with starting.new_record(folder, RunKind.TICK, key=kind, name=SCHEDULE_RUN.name, time=minute) as (name, record):
            request: starting.Request = {
                "kind": kind,
                "minute": minute,
                "covered": self.timetable["covered"],
                "sweep": kind == TickKind.SWEEP,
                "owner": self._owner(),
                "repeats": repeats,
                "path": app["path"],
                "interrupt": f"{folder.path}/{INTERRUPT}",
                "record": f"{folder.path}/{name}",
            }
            words = [SCHEDULE_RUN.name, *["--partial"] * (kind != TickKind.MINUTE)]
            if self._may_start(is_task=kind != TickKind.SWEEP):
                self._keep(starting.start(app, words, record, request if app["guard"] else None))
            else:
                folder.remove(name)

    def _housekeep(self, command: Command) -> None:
        app, folder = self.manifest["app"], self.books.folder
        facts = {"key": command.name, "name": command.name, "time": time.time(), "release": app["path"]}
        with starting.new_record(folder, RunKind.TASK, **facts) as (name, record):
            if self._may_start(is_task=True):
                self._keep(starting.start(app, [command.name, *command.arguments], record, None))
            else:
                folder.remove(name)

    def _may_start(self, is_task: bool) -> bool:
        """This is asked with the record in place. So a drain either sees that, or is seen here."""
        manifest = files.manifest(self.name)
        return bool(manifest and not (is_task and manifest["drained"]) and not tasks.HALTED.exists())

    def _keep(self, process: subprocess.Popen[bytes] | None) -> None:
        self.processes += [process] if process else []

    def _owner(self) -> str:
        host = [self.timetable["id"], socket.gethostname(), files.text_of(MACHINE)]
        return f"{OWNER}{digest(repr(host))[:16]}:"

    def _rotate_log(self) -> None:
        """savelog renames it, so a run that is still going loses no line."""
        app, log = self.manifest["app"], paths.scheduler_log(self.manifest["app"])
        if os.path.isfile(log) and os.path.getsize(log) > app["log_max_size"]:
            cycles = max(2, app["log_backups"])  # the fewest that savelog keeps
            self._keep(
                subprocess.Popen(["savelog", "-q", "-l", "-p", "-c", str(cycles), log], env={"PATH": paths.PATH})
            )
