"""Read the records of an app's runs into its timetable, and hand each run that has ended to the job history."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from functools import cache

from ..host import masking, tasks
from ..host.records import RecordFolder
from ..model.app import App
from ..model.attempt import SPOOL
from ..model.tasks import Line, Run, RunKind, Say
from ..model.timetable import Begun, Timetable, attempt_of, begun_of, note_attempt, note_tick

LONGEST_LOOK = 0.2  # seconds, so that no app holds up the others
KEPT_UNREADABLE = 60


class Bookkeeper:
    def __init__(self, app: App, timetable: Timetable) -> None:
        self.app, self.timetable, self.folder = app, timetable, RecordFolder(app["name"])
        self.read: dict[str, str | None] = {}  # each live record's identity when it was
        self.listed: int | None = None
        self.masked: dict[str, str] = {}

    def look(self, own_keys: list[str]) -> list[Run]:
        """Returns the ticks that have ended."""
        changed = self.folder.changed()
        if changed == self.listed and not self.read:
            return []
        names, ended, deadline = set(tasks.record_names(self.folder)), [], time.monotonic() + LONGEST_LOOK
        self.listed, self.read = changed, {name: self.read.get(name) for name in names}
        hidden = cache(lambda: masking.secrets(self.app))
        for run_id in [each for each in self.timetable["running"] if f"{each}.{RunKind.TASK}" not in names]:
            self._end(run_id, self.timetable["running"][run_id], None, time.time(), hidden)
        runs = [run for name in names if time.monotonic() < deadline and (run := self._news(name))]
        for run in sorted(runs, key=lambda run: (run.kind != RunKind.TICK, run.written)):
            self._mask(run, hidden)
            if run.kind == RunKind.TICK:
                note_tick(self.timetable, run, own_keys, time.time())
                ended += [run] * run.is_over
            else:
                self._note_task(run, hidden)
            if run.is_over:
                self.folder.remove(f"{run.id}.{run.kind}")
        return ended

    def _news(self, name: str) -> Run | None:
        identity = self.folder.identity(name)
        if identity == self.read[name] and tasks.is_alive(self.folder, name):
            return None
        run, self.read[name] = tasks.read_run(self.folder, name), identity
        if not run and self.folder.age(name) > KEPT_UNREADABLE:
            self.folder.remove(name)
        return run

    def _mask(self, run: Run, hidden: Callable[[], list[str]]) -> None:
        """A name is masked once, as finding the secrets takes a look at the app's disk."""
        self.masked = self.masked if len(self.masked) < 5000 else {}
        for line in (line for line in run.lines if line["name"]):
            if line["name"] not in self.masked:
                self.masked[line["name"]] = masking.scrub(line["name"], hidden())
            line["name"] = self.masked[line["name"]]

    def _note_task(self, run: Run, hidden: Callable[[], list[str]]) -> None:
        begun, running = begun_of(run.lines[0]), self.timetable["running"]
        if run.said(Say.ABSENT):
            running.pop(run.id, None)
        elif run.is_over:
            end = next(iter(run.said(Say.EXIT)), None)
            self._end(run.id, begun, end, run.written if end else time.time(), hidden)
        elif len(running) < tasks.MOST_RUNS:
            running[run.id] = begun

    def _end(self, run_id: str, begun: Begun, end: Line | None, ended: float, hidden: Callable[[], list[str]]) -> None:
        attempt = attempt_of(self.app["name"], run_id, begun, end, ended)
        if attempt["exception"]:
            attempt["message"] = masking.scrub(attempt["message"], hidden())[:300]
        self.timetable["running"].pop(run_id, None)
        note_attempt(self.timetable, begun["key"], attempt)
        tasks.append(self.folder, SPOOL, "\n" + json.dumps(attempt))
