"""Failed jobs, and what was done to them, as text. `prefix` goes before an option's name, such as `--`."""

from __future__ import annotations

from ..model.search import utc
from ..plan.failed_jobs import Found, Tally
from .table import release_name, table

PAST = {"retry": "retried", "forget": "forgot", "prune": "pruned"}


def jobs(count: int) -> str:
    return f"{count} failed job{'s' * (count != 1)}"


def listing(found: Found, releases: dict[str, str], prefix: str) -> list[str]:
    """`releases` are by uuid."""
    if not found["kept"]:
        return [f"{found['app']}: failed jobs are not kept. Set a driver under failed in config/queue.php."]
    shown = f"; the newest {len(found['jobs'])}" if len(found["jobs"]) < found["count"] else ""
    rows = [
        [job["id"], utc(job["time"]), f"{job['connection']}:{job['queue']}", job["job"], job["exception"]]
        for job in found["jobs"]
    ]
    newest = table(("ID", "FAILED (UTC)", "QUEUE", "JOB", "ERROR"), rows)
    return [
        f"{found['app']}: {jobs(found['count'])}{shown}",
        *([*_groups(found, releases, prefix), "", *newest] if rows else []),
    ]


def _groups(found: Found, releases: dict[str, str], prefix: str) -> list[str]:
    rows = [
        [
            *(each["count"], each["job"] or None, each["exception"] or None, utc(each["first"]), utc(each["last"])),
            release_name(releases.get(each["uuid"], "")) or "not known",
        ]
        for each in found["groups"]
    ]
    lines = table(("COUNT", "JOB", "EXCEPTION", "FIRST (UTC)", "LAST (UTC)", "BEGAN IN RELEASE"), rows)
    if others := found["read"] - sum(each["count"] for each in found["groups"]):
        lines.append(f"Other groups have {jobs(others)}.")
    if found["read"] < found["count"]:
        lines.append(f"These count only the newest {found['read']}. Set {prefix}since, or raise {prefix}timeout.")
    if any(each["uuid"] not in releases for each in found["groups"]):
        lines.append("A release is not known if no host of this run has the group's first job in its history.")
    return lines


def hints(stores: list[Found]) -> list[str]:
    similar = sorted({each["similar"] for each in stores if each["similar"]})
    is_unknown = similar and not any(each["classes"] for each in stores)
    return [f"No failed job has that class. Did you mean {' or '.join(similar)}?"] if is_unknown else []


def shortfalls(app: str, action: str, tally: Tally, seconds: int, prefix: str) -> list[str]:
    lines = []
    if tally["refused"]:
        lines += [f"{app}: could not {action} {jobs(tally['refused'])}."]
        lines += [f"  {cause}" for cause in tally["causes"]]
    if tally["left"]:
        lines += [f"{app}: {jobs(tally['left'])} left after {seconds} s. Run again, or raise {prefix}timeout."]
    return lines
