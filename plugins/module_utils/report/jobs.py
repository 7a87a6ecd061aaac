"""The job history of all hosts, as one text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from ..model.search import Search, utc
from ..plan.jobs import Answer, Merged, PlacedAttempt
from .table import release_name, table

HEADER = (
    *("ENDED (UTC)", "HOST", "APP", "JOB", "UUID", "QUEUE", "TRY", "OUTCOME"),
    *("WAIT", "RAN", "MEMORY", "WORKER", "RELEASE", "ERROR"),
)
SAME_IN_A_STORY = ("APP", "JOB", "UUID")


class HostAnswer(TypedDict):
    answers: list[Answer]
    error: str | None  # why the host gave none


def errors(hosts: dict[str, HostAnswer]) -> list[str]:
    found = [f"{host} was not searched: {own['error']}" for host, own in hosts.items() if own["error"] is not None]
    return found + [f"{place}: {each['error']}" for place, each in _answers(hosts) if each["error"]]


def notes(hosts: dict[str, HostAnswer]) -> list[str]:
    places: dict[str, list[str]] = {}
    for place, answer in _answers(hosts):
        for gap in answer["gaps"]:
            places.setdefault(gap, []).append(place)
    return [f"{', '.join(own)}: {gap}" for gap, own in places.items()]


def lines(hosts: dict[str, HostAnswer], merged: Merged, search: Search, without: Sequence[str] = ()) -> list[str]:
    """`without` names columns that the reader knows anyway."""
    attempts, total = merged["attempts"], sum(merged["counts"].values())
    searched = sum(any(not each["error"] for each in own["answers"]) for own in hosts.values())
    counts = ", ".join(f"{count} {outcome}" for outcome, count in merged["counts"].items() if count)
    head = [f"{_some(total, 'attempt')} on {_some(searched, 'host')}{f': {counts}' if total else ''}."]
    if asked := [f"{'class' if key == 'job' else key} {value}" for key, value in search.items() if value]:
        head.append(f"Searched for: {', '.join(asked)}.")
    if not total and (similar := sorted({name for _, each in _answers(hosts) for name in each["similar"]})):
        head.append(f"Did you mean {' or '.join(similar)}?")
    if not total and search.get("uuid"):
        head.append("A job shows once an attempt has ended. It may be waiting or running, or have run on another host.")
    head += [f"error: {each}" for each in errors(hosts)] + [f"note: {each}" for each in notes(hosts)]
    if not attempts:
        return head
    is_story, shown = bool(search.get("uuid")), sum(each["count"] for each in attempts)
    title = f"The newest {shown}" if shown < total else "All"
    if is_story:
        title = f"{attempts[-1]['job']} of {attempts[-1]['app']}{f', the last {shown}' * (shown < total)}, in order"
    kept = [index for index, name in enumerate(HEADER) if name not in (*without, *SAME_IN_A_STORY * is_story)]
    header, *rows = ([row[index] for index in kept] for row in [HEADER, *map(_row, attempts)])
    foot = ["A folded line counts like attempts of a flood, and has the details of one."]
    return [*head, "", f"{title}:", *table(list(map(str, header)), rows), *foot * (shown > len(attempts))]


def _answers(hosts: dict[str, HostAnswer]) -> list[tuple[str, Answer]]:
    return [(f"{answer['app']} on {host}", answer) for host, own in hosts.items() for answer in own["answers"]]


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _row(attempt: PlacedAttempt) -> list[object]:
    return [
        utc(attempt["time"]),
        attempt["host"],
        attempt["app"],
        attempt["job"],
        f"({attempt['count']} folded)" if attempt["count"] > 1 else attempt["uuid"] or None,
        attempt["queue"],
        attempt["attempt"],
        attempt["outcome"] + ", given up" * attempt["given_up"],
        *(None if each is None else f"{each:.2f} s" for each in (attempt["wait"], attempt["seconds"])),
        attempt["memory"] and f"{attempt['memory'] >> 20} MB",
        attempt["process"],
        release_name(attempt["release"]),
        ": ".join(filter(None, (attempt["exception"], attempt["message"]))),
    ]
