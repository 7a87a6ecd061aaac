"""Move one app's ended attempts from the guards' spool into its job history, and publish what they add up to."""

from __future__ import annotations

import math
import os
import sqlite3
import time
from functools import lru_cache

from ..host import job_history, masking, saved_state
from ..host.job_history import JobHistory
from ..host.records import RecordFolder
from ..host.saved_state import Topic
from ..model import format2, paths
from ..model.attempt import REOPEN, SPOOL, SPOOL_TO_READ, Attempt, parse_attempt
from ..model.figures import JobFigures
from ..model.manifest import Manifest
from ..model.tallies import Tallies, current

CHUNK = 1 << 18  # bytes in one turn, so that no app holds up the others
MOST_LINES = 2500  # in a chunk of real ones
SHOWN = 300  # characters of a message. The guard sends more, so that a secret is whole when it is looked for.
CLASSES_A_SECOND = 200  # the more classes, the more seldom the slowest are picked
TO_DISK_EVERY = 300
MOST_WAITING = 20_000  # attempts that are held while the file cannot be written
LOCKED_FOR = 20  # seconds after which a lock on it is a fault
QUIET = REOPEN + 0.2


class Recorder:
    """With a file that cannot be written, the tallies go on in memory, and so does the app's health."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.name = manifest, manifest["app"]["name"]
        self.folder = RecordFolder(self.name)
        self.history: JobHistory | None = None
        self.tallies, self.is_loaded = Tallies(), False
        self.progress, self.is_behind = ("", 0), False
        self.waiting: list[Attempt] = []
        self.failing_since: float | None = None
        self.slowest: list[JobFigures] = []
        self.picked = self.on_disk = -math.inf
        self.is_published = False  # with the slowest classes as they are now
        self.is_saved = False  # by the manifest as it is now

    def turn(self) -> None:
        self.is_behind = False
        if not self.is_saved:
            self._save()
        if not self.is_loaded:
            return  # the spool waits, as there is nothing to add it to
        spool = self.folder.identity(SPOOL_TO_READ)
        if spool and self.folder.age(SPOOL_TO_READ) > QUIET:
            self._read(spool)
        elif not self.is_published:
            self.publish()
        for name in (format2.SPOOL, SPOOL):
            if self.folder.identity(name) and not self.has_unread():
                self.folder.rename(name, SPOOL_TO_READ)

    def has_unread(self) -> bool:
        return bool(self.folder.identity(SPOOL_TO_READ))

    def _read(self, spool: str) -> None:
        offset = self.progress[1] if self.progress[0] == spool else 0
        data, now = self.folder.read(SPOOL_TO_READ, CHUNK, offset), time.time()
        self.is_behind = len(data) == CHUNK
        if self.is_behind:
            data = data[: max(0, data.rfind(b"\n"))] or data
        lines = [line for line in data.split(b"\n", MOST_LINES) if line]
        events = [line for line in lines if line.startswith(b'{"kind":')]
        attempts = [each for line in lines if (each := parse_attempt(line, now))]
        if len(attempts) + len(events) < len(lines):
            self.tallies.history["rejected"] = now
        attempts += [each for line in events for each in format2.attempts_of(line, now)]
        self._mask([each for each in attempts if each["message"]])
        for attempt in attempts:
            self.tallies.add(attempt)
        self.waiting += attempts
        if len(self.waiting) > MOST_WAITING or any(each["count"] > 1 for each in attempts):
            self.tallies.history["unsaved"] = now
        self.progress, self.waiting = (spool, offset + len(data)), self.waiting[-MOST_WAITING:]
        self._save()
        if not self.is_behind:
            self.folder.remove(SPOOL_TO_READ)

    def _mask(self, attempts: list[Attempt]) -> None:
        hidden = masking.secrets(self.manifest["app"]) if attempts else []
        masked = lru_cache(maxsize=None)(lambda text: masking.scrub(text, hidden)[:SHOWN])
        for attempt in attempts:
            attempt["message"] = masked(attempt["message"])

    def _save(self) -> None:
        if not os.path.exists(paths.manifest_file(self.name)):
            return  # the app has just been removed
        try:
            try:
                self._write()
            except sqlite3.DatabaseError as error:
                if type(error) is not sqlite3.DatabaseError:  # its subclasses tell of no damage
                    raise
                self.history = None
                job_history.set_aside(self.name)
                self.tallies.history["damaged"] = time.time()
                self._write()
        except (sqlite3.Error, OSError) as error:
            self._note_failure(error)
        self.is_saved = bool(self.history)
        self.publish()

    def _note_failure(self, error: Exception) -> None:
        path = paths.history_file(self.name)
        self.history, self.failing_since = None, self.failing_since or time.monotonic()
        self.is_loaded |= not (os.path.exists(path) and os.path.getsize(path))
        is_brief = "locked" in str(error) and time.monotonic() - self.failing_since < LOCKED_FOR
        self.tallies.history["error"] = None if is_brief else str(error)

    def _write(self) -> None:
        if not self.history or not os.path.exists(paths.history_file(self.name)):  # an operator may move it away
            self.history = self._open()
        self.tallies.history["error"] = None
        self.history.save(self.waiting, self.tallies, self.progress, self.manifest["app"]["history_max_size"])
        self.waiting, self.failing_since = [], None
        saved_state.discard(self.name, Topic.FIGURES)

    def _open(self) -> JobHistory:
        """Format 2 kept the figures by themselves. They are discarded once they are in the history."""
        history, older = JobHistory(self.name), saved_state.load(self.name, Topic.FIGURES) or {}
        migrated = {"figures": older.get("rows", {}), "queues": older.get("attempts", {})}
        for kind, own in self.tallies.kinds.items():
            saved = {} if self.is_loaded else history.tallies(kind)
            own.rows = {**migrated.get(kind, {}), **own.rows, **saved}
            own.unsaved.update(own.rows.keys() - saved.keys())
        self.progress, self.is_loaded = self.progress if self.progress[0] else history.progress(), True
        return history

    def publish(self, leaving: bool = False) -> None:
        now = time.monotonic()
        self.is_published = leaving or now - self.picked > len(self.tallies.kinds["figures"].rows) / CLASSES_A_SECOND
        if self.is_published:
            self.slowest, self.picked = self.tallies.slowest(time.time()), now
        if to_disk := leaving or now - self.on_disk > TO_DISK_EVERY:
            self.on_disk = now
        if leaving and self.waiting:
            self.tallies.history["unsaved"] = time.time()
        measured = self.tallies.measured(self.slowest, time.time())
        if not self.is_loaded:  # what was last published still holds
            measured = current(saved_state.load(self.name, Topic.MEASURED), time.time())
            measured["history"]["error"] = self.tallies.history["error"]
        if os.path.exists(paths.manifest_file(self.name)):
            saved_state.save(self.name, Topic.MEASURED, measured, to_disk)
