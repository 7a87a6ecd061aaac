"""What is observed of a running server, and the health report that is made of it."""

from __future__ import annotations

from typing import TypedDict

from ..model import Boot, Survey


class Vitals(TypedDict):
    """The worker or Horizon master under one of Supervisor's processes. None: there is none at this moment."""

    uptime: int | None
    memory: int | None
    releases: list[str]  # its own, and those of Horizon's workers
    horizon_workers: int
    crashes: list[int]  # how many seconds ago, oldest first, since it last ended as planned


class Observation(Survey):
    vitals: dict[str, Vitals]  # by process name


class Reading(TypedDict, total=False):
    error: str
    size: int
    oldest: int | None
    paused: bool


class QueueBoot(Boot, total=False):
    """What queues.php adds to a boot."""

    queues: dict[str, Reading]  # by CONNECTION:QUEUE
    failed: dict[str, int] | None  # likewise; None: failed jobs cannot be counted


# The report. It is public: docs/operations.md describes its JSON.


class ProcessHealth(TypedDict):
    program: str
    name: str
    state: str
    uptime_seconds: int | None
    memory_bytes: int | None
    release: str | None
    old_release: bool
    flapping: bool
    horizon_workers: int | None


class QueueHealth(TypedDict):
    connection: str
    name: str
    size: int | None
    max_size: int | None
    oldest_seconds: int | None
    paused: bool | None
    failed: int | None


class AppHealth(TypedDict):
    name: str
    healthy: bool
    release: str | None
    failed: int | None
    processes: list[ProcessHealth]
    queues: list[QueueHealth]
    findings: list[dict[str, str]]  # each has the fields of a Finding
