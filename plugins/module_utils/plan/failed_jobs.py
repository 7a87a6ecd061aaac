"""Which failed jobs an operation is about, and which host acts on them."""

from __future__ import annotations

from collections import Counter
from typing import TypedDict

from ..model.enums import TextEnum
from ..model.errors import StokerError
from ..model.search import criteria, refuse_several_classes
from ..rules.resolve import ResolvedApp


class FailedJobsVerb(TextEnum):
    RETRY = "retry"
    FORGET = "forget"
    PRUNE = "prune"


class Filter(TypedDict, total=False):
    """As it was typed. What is None or left out matches everything."""

    ids: list[str] | None
    job: str | None  # a class
    queue: str | None
    since: str | None
    hours: int | None  # the least age


class ExactFilter(TypedDict):
    """As the app is asked. Its times are on the wall clock, so a change takes the jobs that were counted."""

    ids: list[str] | None
    job: str | None
    queue: str | None
    after: int | None
    before: int | None
    queue_keys: list[tuple[str, str]] | None  # connection and queue; they follow from the target


class FailedJob(TypedDict):
    id: str
    uuid: str
    time: int
    connection: str
    queue: str
    job: str
    exception: str  # its first line


class Group(TypedDict):
    """The failed jobs with one class and one class of exception."""

    job: str
    exception: str
    count: int
    first: int
    last: int
    uuid: str  # of the first


class Found(TypedDict):
    """What a filter matches in one app on one host."""

    host: str
    app: str
    filter: ExactFilter
    store: str  # equal wherever the same jobs are seen
    kept: bool
    last: int
    count: int
    ids: list[str]  # those of the filter's that exist
    jobs: list[FailedJob]
    groups: list[Group]  # the largest
    read: int  # the newest jobs, from which the groups were made; fewer than `count` if time ran out
    began: dict[str, tuple[float, str]]  # by a group's uuid: when and in which release it first went wrong on this host
    classes: list[str]  # that have the filter's name
    similar: str | None  # if none has, one that may have been meant


class Tally(TypedDict):
    done: int
    refused: int
    left: int
    causes: list[str]


def exact(wanted: Filter, now: float, prefix: str = "") -> ExactFilter:
    """`prefix` goes before an option's name in an error."""
    read, hours = criteria({"job": wanted.get("job"), "since": wanted.get("since")}, now, prefix), wanted.get("hours")
    return {
        "ids": wanted.get("ids"),
        "job": read.job,
        "queue": wanted.get("queue"),
        "after": None if read.since is None else int(read.since),
        "before": None if hours is None else max(0, int(now) - 3600 * hours),
        "queue_keys": None,
    }


def queue_keys_of(resolved: ResolvedApp, programs: list[str]) -> list[tuple[str, str]]:
    """A job is recorded under the connection that its worker names, which for a failover is not the one it pops."""
    queue_keys = {
        (connection, queue)
        for program in resolved.programs
        if program.name in programs
        for pool in program.pools
        for connection in (
            pool.connection,
            program.worker and (program.worker["connection"] or pool.boot.get("default")),
        )
        for queue in pool.queues
        if connection
    }
    if not queue_keys:
        raise StokerError(
            f"The queues of {', '.join(programs)} are not known, as the app was not booted. "
            "Narrow the run to the app, and set queue_failed_jobs_queue."
        )
    return sorted(queue_keys)


def once_each(found: list[Found]) -> list[Found]:
    """The first host that sees a store acts for all that share it."""
    first: dict[tuple[str, str], Found] = {}
    for each in found:
        first.setdefault((each["store"], str(each["filter"]["queue_keys"])), each)
    return list(first.values())


def first_releases(found: list[Found]) -> dict[str, str]:
    """By uuid, from the histories of all hosts."""
    known = sorted((when, uuid, release) for each in found for uuid, (when, release) in each["began"].items())
    return {uuid: release for _, uuid, release in reversed(known)}


def refuse_unclear(ids: list[str], stores: list[Found], changing: bool) -> None:
    refuse_several_classes(job for each in stores for job in each["classes"])
    holders = Counter(job for job, _ in {(job, each["store"]) for each in stores for job in each["ids"]})
    if unknown := [job for job in ids if job not in holders]:
        apps = ", ".join(dict.fromkeys(each["app"] for each in stores))
        raise StokerError(
            f"No failed job of {apps} matches the id {', '.join(unknown)}. Nothing was changed. "
            "The list of failed jobs shows the ids."
        )
    if changing and (doubtful := [job for job in ids if holders[job] > 1 and job.isdecimal()]):
        raise StokerError(
            f"Several failed-job stores have the id {', '.join(doubtful)}. Nothing was changed. "
            "Narrow the run with queue_workers_only or --limit."
        )
