"""Counts of an app's attempts that only grow, for metrics. Their labels are bounded."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from typing import TypedDict

from .attempt import Attempt

BUCKETS = (0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600)  # upper bounds, in seconds
MOST_QUEUES, MOST_CLASSES = 30, 100  # the first that were seen keep their names
OTHER = "other"


class Histogram(TypedDict):
    counts: list[int]  # for each bucket by itself, and then for what is above them all
    sum: float


class QueueCounters(TypedDict):
    outcomes: dict[str, int]
    wait: Histogram
    seconds: Histogram


class Counters(TypedDict):
    queues: dict[str, QueueCounters]  # by CONNECTION:QUEUE, or OTHER
    classes: dict[str, dict[str, int]]  # by class or OTHER, and by outcome


def no_counters() -> Counters:
    return {"queues": {}, "classes": {}}


def add(counters: Counters, attempt: Attempt) -> None:
    name, count = _label(attempt["queue"], counters["queues"], MOST_QUEUES), attempt["count"]
    if name not in counters["queues"]:
        counters["queues"][name] = {"outcomes": {}, "wait": _no_histogram(), "seconds": _no_histogram()}
    queue = counters["queues"][name]
    own = counters["classes"].setdefault(_label(attempt["job"], counters["classes"], MOST_CLASSES), {})
    for outcomes in (queue["outcomes"], own):
        outcomes[attempt["outcome"]] = outcomes.get(attempt["outcome"], 0) + count
    for histogram, seconds in ((queue["wait"], attempt["wait"]), (queue["seconds"], attempt["seconds"])):
        if seconds is not None:
            histogram["counts"][bisect_left(BUCKETS, seconds)] += count
            histogram["sum"] += seconds * count


def _label(name: str, known: Mapping[str, object], most: int) -> str:
    return name if name in known or len(known) < most else OTHER


def _no_histogram() -> Histogram:
    return {"counts": [0] * (len(BUCKETS) + 1), "sum": 0}
