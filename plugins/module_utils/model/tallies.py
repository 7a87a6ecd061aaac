"""What is added up from an app's attempts, and outlasts their details."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypedDict

from . import counters, evidence, figures
from .attempt import TASK_QUEUE, Attempt
from .counters import Counters
from .evidence import ClassEvidence, Settled
from .figures import JobFigures

WARNS_FOR = 86400


class Rows:
    """At most so many rows. The one that was used longest ago goes first."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.rows: dict[str, Any] = {}
        self.unsaved: set[str] = set()  # changed or gone

    def use(self, key: str, new: Callable[[], Any]) -> Any:
        row = self.rows[key] = self.rows.pop(key, None) or new()
        self.unsaved.add(key)
        if len(self.rows) > self.most:
            self.unsaved.add(oldest := next(iter(self.rows)))
            del self.rows[oldest]
        return row


class HistoryHealth(TypedDict):
    """Times are on the wall clock, and 0 for never."""

    error: str | None  # why it cannot be written now
    damaged: float  # when a damaged file was set aside
    rejected: float  # when a line made no sense
    unsaved: float  # when details were lost, to a flood or to that error


class Measured(TypedDict):
    """The little of the tallies that rules, reports and metrics need."""

    jobs: list[JobFigures]  # slowest first
    attempts: dict[str, Settled]  # by queue key
    troubled: list[ClassEvidence]
    counters: Counters
    history: HistoryHealth


def nothing_measured() -> Measured:
    history: HistoryHealth = {"error": None, "damaged": 0, "rejected": 0, "unsaved": 0}
    return {"jobs": [], "attempts": {}, "troubled": [], "counters": counters.no_counters(), "history": history}


class Tallies:
    def __init__(self) -> None:
        self.kinds = {
            "figures": Rows(figures.MOST_CLASSES),
            "classes": Rows(figures.MOST_CLASSES),
            "queues": Rows(figures.MOST_QUEUES),
            "app": Rows(2),
        }

    @property
    def history(self) -> HistoryHealth:
        found: HistoryHealth = self.kinds["app"].use("history", lambda: nothing_measured()["history"])
        return found

    def add(self, attempt: Attempt) -> None:
        if attempt["queue"] == TASK_QUEUE:
            return  # the timetable has what rules need of a task
        kinds = self.kinds
        counters.add(kinds["app"].use("counters", counters.no_counters), attempt)
        if evidence.counts(attempt):
            figures.add(kinds["figures"].use(figures.key_of(attempt), dict), attempt)
            own = kinds["classes"].use(attempt["job"], lambda: evidence.no_evidence(attempt["job"]))
            evidence.add(own, kinds["queues"].use(attempt["queue"], list), attempt)

    def slowest(self, now: float) -> list[JobFigures]:
        return figures.slowest(self.kinds["figures"].rows, int(now))

    def measured(self, jobs: list[JobFigures], now: float) -> Measured:
        return {
            "jobs": jobs,
            "attempts": self.kinds["queues"].rows,
            "troubled": evidence.troubled(self.kinds["classes"].rows.values(), now),
            "counters": self.kinds["app"].rows.get("counters") or counters.no_counters(),
            "history": self.history,
        }


def current(saved: Measured | None, now: float) -> Measured:
    """Without what has grown old since it was saved. Format 2 saved only `jobs` and `attempts`."""
    measured: Measured = {**nothing_measured(), **saved} if saved else nothing_measured()
    history: Any = measured["history"]
    history.update({key: 0 for key in ("damaged", "rejected", "unsaved") if history[key] < now - WARNS_FOR})
    return {
        **measured,
        "jobs": [job for job in measured["jobs"] if job["last_run"] > now - 2 * figures.WEEK],
        "attempts": {queue: evidence.recent(settled, now) for queue, settled in measured["attempts"].items()},
    }
