"""Keep one app's job figures, across restarts of the watchdog and reboots."""

from __future__ import annotations

import math
import time

from ..host import saved_state
from ..host.saved_state import Topic
from ..model.figures import Figures, Runs
from ..model.record import Record

CLASSES_A_SECOND = 200  # the more classes, the more seldom they are saved
TO_DISK_EVERY = 300


class Measurer:
    def __init__(self, app: str) -> None:
        self.app, self.figures = app, Figures(**(saved_state.load(app, Topic.FIGURES) or {}))
        self.unsaved = self.not_on_disk = False
        self.saved = self.saved_to_disk = -math.inf

    def add(self, runs: Runs) -> None:
        self.figures.add(runs, int(time.time()))
        self.unsaved = self.not_on_disk = True

    def add_unfinished(self, record: Record, timed_out: bool) -> None:
        """A run that its worker could not report."""
        self.add(
            {
                "job": record["job"],
                "queue": record["queue_key"],
                "own_timeout": record["own_timeout"],
                "limit": record["limit"],
                "runs": 1,
                "failures": 1,
                "timeouts": int(timed_out),
                "log_sum": 0,
                "longest": 0,
                "memory": 0,
                "outcomes": "x",
            }
        )

    def save(self, leaving: bool = False) -> None:
        now = time.monotonic()
        to_disk = self.not_on_disk and (leaving or now - self.saved_to_disk > TO_DISK_EVERY)
        if to_disk or (self.unsaved and now - self.saved > len(self.figures.rows) / CLASSES_A_SECOND):
            saved_state.save(self.app, Topic.MEASURED, self.figures.measured(int(time.time())), to_disk)
            saved_state.save(self.app, Topic.FIGURES, vars(self.figures), to_disk)
            self.unsaved, self.saved = False, now
        if to_disk:
            self.not_on_disk, self.saved_to_disk = False, now
