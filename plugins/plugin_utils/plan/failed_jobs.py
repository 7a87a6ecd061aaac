"""What the failed_jobs role is asked to do."""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import Any

from ...module_utils.model.errors import StokerError
from ...module_utils.plan.failed_jobs import Filter, Found, exact, refuse_unclear
from ...module_utils.report.failed_jobs import jobs
from ..variables.settings import refuse

ROLE = "queue_failed_jobs"
ALL = "all"
MOST_SHOWN = 1000
MOST_IDS = 500


@dataclass
class Order:
    """The role's variables."""

    apps: object
    action: str
    ids: list[str]
    job: str | None
    queue: str | None
    since: str | None
    hours: int | None
    confirm: str | None
    limit: int
    timeout: int

    def __post_init__(self) -> None:
        problems = {
            f"{ROLE}_action {self.action} needs {ROLE}_ids (some ids, or {ALL}), or its _class, _queue or _since.": (
                self.action in ("retry", "forget") and not (self.ids or self.job or self.queue or self.since)
            ),
            f"{ROLE}_action prune needs {ROLE}_hours, the age above which a failed job is deleted.": (
                self.action == "prune" and self.hours is None
            ),
            f"{ROLE}_ids has {ALL} beside other ids. Give one or the other.": ALL in self.ids and len(self.ids) > 1,
            f"{ROLE}_ids has more than {MOST_IDS} ids. Use several runs, or {ROLE}_queue.": len(self.ids) > MOST_IDS,
            f"{ROLE}_limit must be between 1 and {MOST_SHOWN}, not {self.limit}.": not 1 <= self.limit <= MOST_SHOWN,
            f"{ROLE}_timeout must be 1 or more.": not self.timeout,
        }
        refuse([problem for problem, applies in problems.items() if applies])
        exact(self.filter, time.time(), f"{ROLE}_")

    @property
    def named(self) -> list[str] | None:
        return None if self.ids in ([], [ALL]) else self.ids

    @property
    def filter(self) -> Filter:
        return {"ids": self.named, "job": self.job, "queue": self.queue, "since": self.since, "hours": self.hours}


def read_order(settings: dict[str, Any]) -> Order:
    return Order(**{"job" if key == "class" else key: value for key, value in settings.items()})


def check(order: Order, stores: list[Found], dry_run: bool) -> None:
    """Refuse on every host, before any of them acts."""
    refuse_unclear(order.named or [], stores, changing=order.action != "list")
    total = sum(each["count"] for each in stores)
    if total and not order.named and order.action not in ("list", order.confirm) and not dry_run:
        counts = ", ".join(f"{each['app']} on {each['host']}: {each['count']}" for each in stores)
        raise StokerError(
            f"This would {order.action} {jobs(total)} ({counts}). Nothing was changed. "
            f"To go ahead, set {ROLE}_confirm={order.action}."
        )
