"""What the failed_jobs role is asked to do, and what it tells."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.model.errors import StokerError
from ...module_utils.plan.failed_jobs import Filter, Found, Tally, refuse_unclear_ids
from ..output.table import table
from ..variables.settings import refuse

ROLE = "queue_failed_jobs"
ALL = "all"
MOST_SHOWN = 1000
MOST_IDS = 500
PAST = {"retry": "retried", "forget": "forgot", "prune": "pruned"}


@dataclass
class Order:
    """The role's variables."""

    apps: object
    action: str
    ids: list[str]
    queue: str | None
    hours: int | None
    confirm: str | None
    limit: int
    timeout: int

    def __post_init__(self) -> None:
        problems = {
            f"{ROLE}_action {self.action} needs {ROLE}_ids (some ids, or {ALL}) or {ROLE}_queue.": (
                self.action in ("retry", "forget") and not self.ids and not self.queue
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

    @property
    def named(self) -> list[str] | None:
        return None if self.ids in ([], [ALL]) else self.ids

    @property
    def filter(self) -> Filter:
        return {"ids": self.named, "queue": self.queue, "hours": self.hours}


def check(order: Order, stores: list[Found], dry_run: bool) -> None:
    """Refuse on every host, before any of them acts."""
    refuse_unclear_ids(order.named or [], stores, changing=order.action != "list")
    total = sum(each["count"] for each in stores)
    if total and not order.named and order.action not in ("list", order.confirm) and not dry_run:
        counts = ", ".join(f"{each['app']} on {each['host']}: {each['count']}" for each in stores)
        raise StokerError(
            f"This would {order.action} {jobs(total)} ({counts}). Nothing was changed. "
            f"To go ahead, set {ROLE}_confirm={order.action}."
        )


def jobs(count: int) -> str:
    return f"{count} failed job{'s' * (count != 1)}"


def listing(found: Found) -> list[str]:
    if not found["kept"]:
        return [f"{found['app']}: failed jobs are not kept. Set a driver under failed in config/queue.php."]
    shown = f"; the newest {len(found['jobs'])}" if len(found["jobs"]) < found["count"] else ""
    rows = [
        [job["id"], job["failed_at"], f"{job['connection']}:{job['queue']}", job["job"], job["exception"]]
        for job in found["jobs"]
    ]
    return [f"{found['app']}: {jobs(found['count'])}{shown}", *table(("ID", "FAILED", "QUEUE", "JOB", "ERROR"), rows)]


def shortfalls(app: str, order: Order, tally: Tally) -> list[str]:
    lines = []
    if tally["refused"]:
        lines += [f"{app}: could not {order.action} {jobs(tally['refused'])}."]
        lines += [f"  {cause}" for cause in tally["causes"]]
    if tally["left"]:
        lines += [f"{app}: {jobs(tally['left'])} left after {order.timeout} s. Run again, or raise {ROLE}_timeout."]
    return lines
