"""What an operator looks for among jobs, in the ways that people type it."""

from __future__ import annotations

import contextlib
import difflib
import re
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timezone
from typing import NamedTuple, TypedDict, TypeVar

from .attempt import AttemptOutcome
from .errors import BadValue, StokerError

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
OUTCOMES = {each.replace("-", ""): each for each in AttemptOutcome} | {"timeout": AttemptOutcome.TIMED_OUT}
ISO_TIME = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?([+-]\d\d:\d\d)?)?"
Value = TypeVar("Value")


class Search(TypedDict, total=False):
    """As it was typed. What is None or left out matches everything."""

    job: str | None  # a class
    queue: str | None
    outcome: str | None  # or several, with commas
    since: str | None
    uuid: str | None


class Criteria(NamedTuple):
    job: str | None
    queue: str | None
    outcomes: list[AttemptOutcome] | None
    since: float | None  # on the wall clock
    uuid: str | None


def criteria(search: Search, now: float, prefix: str = "") -> Criteria:
    """`prefix` goes before an option's name in an error, such as `--`."""

    def read(name: str, typed: str | None, parse: Callable[[str], Value]) -> Value | None:
        try:
            return None if typed is None else parse(typed.strip())
        except BadValue as problem:
            raise StokerError(f"{prefix}{name} is '{str(typed)[:80]}', which {problem}") from None

    return Criteria(
        read("class", search.get("job"), _class_name),
        read("queue", search.get("queue"), str),
        read("outcome", search.get("outcome"), _outcomes),
        read("since", search.get("since"), lambda typed: _start(typed, now)),
        read("uuid", search.get("uuid"), _uuid),
    )


def _class_name(typed: str) -> str:
    name = re.sub(r"[\\/]+", r"\\", re.sub(r"(?i)::class$", "", typed)).removeprefix("\\")
    if not name or name.endswith("\\") or "*" in name or re.fullmatch(r"[\w\\]+(, ?[\w\\]+)+", name):
        raise BadValue(r"is not one class. Write it as SendInvoice or App\Jobs\SendInvoice.")
    return name


def _outcomes(typed: str) -> list[AttemptOutcome]:
    words = re.sub(r"[-_ ]", "", typed.lower()).split(",")
    if not OUTCOMES.keys() >= set(words):
        raise BadValue(f"is not an outcome. Use one or more of {', '.join(AttemptOutcome)}.")
    return list(dict.fromkeys(OUTCOMES[word] for word in words))


def _uuid(typed: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", typed.lower()):
        raise BadValue("is not a whole uuid. Copy all 36 characters, as the list of attempts shows them.")
    return typed.lower()


def duration(typed: str) -> int | None:
    """The seconds of 90s, 15m, 2h, 7d or 1h30m. M might be months, so it is none."""
    if not re.fullmatch(r"([0-9]{1,9} ?[smhdSHD] ?){1,4}", typed):
        return None
    return sum(int(count) * SECONDS[unit] for count, unit in re.findall(r"(\d+) ?(\w)", typed.lower()))


def _start(typed: str, now: float) -> float:
    if seconds := duration(typed):
        return max(0, now - seconds)
    with contextlib.suppress(ValueError):
        if re.fullmatch(ISO_TIME, text := re.sub(r"(?<=:\d\d)(Z| UTC)$", "+00:00", typed.upper())):
            given = datetime.fromisoformat(text)
            start = given.replace(tzinfo=given.tzinfo or timezone.utc).timestamp()
            if start > now:
                raise BadValue(f"is in the future: it is {utc(now)} UTC. For another zone, add its offset, as +02:00.")
            return max(0, start)
    raise BadValue("is not a time. Write 90s, 15m, 2h or 7d, or in UTC 2026-03-14 or 2026-03-14T02:30.")


def utc(when: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(when))


def is_class(wanted: str, job: str) -> bool:
    """A namespace must be whole, or left out. A shell may have eaten the backslashes. failed_jobs.php does the same."""
    job = job.lower().replace("/", "\\").lstrip("\\")
    return wanted.lower() in (job, job.rpartition("\\")[2], job.replace("\\", ""))


def is_queue(wanted: str, queue_key: str) -> bool:
    """Without a connection, it is the queue of that name on any."""
    return wanted in (queue_key, queue_key.partition(":")[2])


def nearest_class(wanted: str, jobs: Iterable[str]) -> str | None:
    by_name = {job.lower().rpartition("\\")[2]: job for job in jobs}
    names = difflib.get_close_matches(wanted.lower().rpartition("\\")[2], by_name, n=1, cutoff=0.7)
    return by_name[names[0]] if names else None


def refuse_several_classes(matching: Iterable[str]) -> None:
    """`matching` are those that one name has matched, on all hosts."""
    if len(classes := sorted({job.lower(): job for job in matching}.values())) > 1:
        raise StokerError(f"Several classes have that name. Give one with its namespace: {', '.join(classes[:10])}.")
