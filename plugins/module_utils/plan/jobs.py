"""What a search of the job history finds in one app, and how the answers of several apps and hosts add up."""

from __future__ import annotations

from typing import TypedDict

from ..model.attempt import Attempt, AttemptOutcome
from ..model.errors import StokerError
from ..model.search import Search, refuse_several_classes

MOST_SHOWN = 1000


class Answer(TypedDict):
    """Of one app on one host."""

    app: str
    counts: dict[str, int]  # of all attempts that match, by outcome
    attempts: list[Attempt]  # the newest of them, oldest first
    classes: list[str]  # that have the name which was asked for
    similar: list[str]  # if the class or the queue is unknown here, names that may have been meant
    gaps: list[str]  # what cannot be shown, and why
    error: str | None  # why the history could not be searched


class PlacedAttempt(Attempt):
    host: str
    app: str


class Merged(TypedDict):
    counts: dict[str, int]  # with every outcome
    attempts: list[PlacedAttempt]


def no_answer(app: str) -> Answer:
    return {"app": app, "counts": {}, "attempts": [], "classes": [], "similar": [], "gaps": [], "error": None}


def most_shown(search: Search, limit: int, prefix: str = "") -> int:
    """A story is not shortened. `prefix` goes before the option's name in an error."""
    if not 1 <= limit <= MOST_SHOWN:
        raise StokerError(f"{prefix}limit must be between 1 and {MOST_SHOWN}, not {limit}.")
    return MOST_SHOWN if search.get("uuid") else limit


def merge(hosts: dict[str, list[Answer]], search: Search, limit: int) -> Merged:
    """Newest first, or a story from its start. Raises if the name of the class has matched several."""
    answers = [(host, answer) for host, own in hosts.items() for answer in own]
    refuse_several_classes(job for _, answer in answers for job in answer["classes"])
    attempts: list[PlacedAttempt] = [
        {**each, "host": host, "app": answer["app"]} for host, answer in answers for each in answer["attempts"]
    ]
    newest = sorted(attempts, key=lambda each: (each["time"], each["attempt"]))[-most_shown(search, limit) :]
    return {
        "counts": {each.value: sum(answer["counts"].get(each, 0) for _, answer in answers) for each in AttemptOutcome},
        "attempts": newest if search.get("uuid") else newest[::-1],
    }
