"""Rules about job classes, whose own timeout replaces the worker's."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import Job
from . import connections
from .findings import ERROR, WARNING, Problem, RuleSet
from .ordering import Seconds
from .programs import Lane, Subject

JOBS = RuleSet[Subject]()
TWICE = "A slow run would be handed to a second worker, or killed half way."


def timed_jobs(subject: Subject) -> Iterator[tuple[Job, int]]:
    """The jobs whose timeout is known, but for those that name a connection with no retry_after to compare it to."""
    limits = _retry_afters(subject)
    for job in subject.boot.get("jobs", []) if subject.programs else []:
        name, config = connections.popped(subject.boot, job["connection"])
        if job["timeout"] is not None and not (job["connection"] and config and name not in limits):
            yield job, job["timeout"]


def outlasts_horizon(subject: Subject, job: Job, timeout: int) -> bool:
    """Whether the job's timeout is above that of every supervisor, with no other worker that could take it."""
    config = connections.popped(subject.boot, job["connection"])[1] or {}
    lanes = subject.lanes
    largest = max((lane.chain.timeout.value for lane in lanes if lane.supervisor), default=0)
    elsewhere = (job["connection"] and config.get("driver") != "redis") or any(
        lane.chain.before_retry(timeout) for lane in lanes if not lane.supervisor
    )
    return 0 < largest < timeout and not elsewhere


def _retry_afters(subject: Subject) -> dict[str, Seconds]:
    """The largest retry_after of each connection: the app's, or a worker's by declaration or its own environment."""
    read = subject.boot.get("connections", {})
    found = [(name, connections.retry_after(subject.boot, name, config)) for name, config in read.items()]
    found += [(lane.connection, lane.chain.retry_after) for lane in subject.lanes if lane.connection]
    return dict(sorted((name, seconds) for name, seconds in found if seconds))


def _too_long(timeout: int, limit: Seconds | None, margin: int) -> bool:
    return limit is not None and (timeout <= 0 or timeout + margin > limit.value)


def _misfit(timeout: int, lane: Lane) -> str | None:
    """The limit of these workers that a job with this timeout would pass."""
    chain = lane.chain
    if not chain.before_retry(timeout):
        return f"retry_after {chain.retry_after} of {lane.label}"
    if chain.stop_needs(timeout) > chain.stopwaitsecs.value:
        return f"stopwaitsecs {chain.stopwaitsecs} of {lane.label}"
    if lane.supervisor and timeout > chain.timeout.value:
        return f"timeout {chain.timeout} of {lane.label}"
    return None


def _takers(subject: Subject, job: Job) -> list[Lane]:
    """The workers that get the job where its class sends it."""
    name, config = connections.popped(subject.boot, job["connection"])
    config = config or {}
    queue = job["queue"] or config.get("queue") or "default"
    place = (config.get("store"), queue)
    takers = [
        lane for lane in subject.lanes if place in lane.places or (lane.connection == name and queue in lane.queues)
    ]
    if takers or job["connection"] or not job["queue"]:
        return takers
    return [lane for lane in subject.lanes if queue in lane.queues]


def _placed(subject: Subject) -> Iterator[tuple[Job, int, bool, str | None]]:
    """For each job that fits some connection: whether its route is certain, and the limit that it passes there."""
    limits = _retry_afters(subject)
    widest = max(limits.values(), default=None)
    verdicts: dict[tuple[object, ...], tuple[bool, str | None]] = {}
    for job, timeout in timed_jobs(subject):
        key = timeout, job["connection"], job["queue"], job.get("computed")
        if not _too_long(timeout, widest, subject.margin):
            if key not in verdicts:
                verdicts[key] = _route(subject, job, timeout, limits)
            yield job, timeout, *verdicts[key]


def _route(subject: Subject, job: Job, timeout: int, limits: dict[str, Seconds]) -> tuple[bool, str | None]:
    if outlasts_horizon(subject, job, timeout):
        return True, None
    name, config = connections.popped(subject.boot, job["connection"])
    takers = _takers(subject, job)
    misfit = next(filter(None, (_misfit(timeout, lane) for lane in takers)), None)
    if not takers and _too_long(timeout, limits.get(name or ""), subject.margin):
        misfit = f"retry_after {limits[name or '']}"
    if job["queue"]:
        certain = bool(takers or job["connection"])
    else:  # a dispatch may still name a queue, so any worker of that store may be the one
        store = (config or {}).get("store")
        near = [lane for lane in subject.lanes if lane.connection == name or store in dict(lane.places)]
        certain = bool(job["connection"]) and all(_misfit(timeout, lane) for lane in near)
    return certain and not job.get("computed"), misfit


@JOBS.rule("job-timeout", ERROR)
def job_fits_no_connection(subject: Subject) -> Iterator[Problem]:
    widest = max(_retry_afters(subject).values(), default=None)
    for job, timeout in timed_jobs(subject):
        if _too_long(timeout, widest, subject.margin):
            longer = f", or send it to a connection whose retry_after is {timeout + subject.margin} or more"
            yield Problem(
                f"{job['name']} has timeout {f'{timeout} s' if timeout > 0 else '0 (no limit)'}, "
                f"and the largest retry_after is {widest}.",
                TWICE,
                f"Give the class a timeout that is {subject.margin} s below that{longer if timeout > 0 else ''}.",
            )


@JOBS.rule("job-queue", ERROR)
def job_misfits_its_queue(subject: Subject) -> Iterator[Problem]:
    for job, timeout, certain, misfit in _placed(subject):
        if certain and misfit:
            route = f"queue '{job['queue']}'" if job["queue"] else f"connection '{job['connection']}'"
            yield Problem(
                f"{job['name']} names {route}, and its timeout {timeout} s does not fit {misfit}.",
                TWICE,
                "Send it to a queue whose workers allow that long, raise that limit, or lower the class's timeout.",
            )


@JOBS.rule("job-routing", WARNING)
def job_depends_on_routing(subject: Subject) -> Iterator[Problem]:
    for job, timeout, certain, misfit in _placed(subject):
        if misfit and not certain:
            route = "and picks its route at run time" if job.get("computed") else "where it goes by default"
            yield Problem(
                f"{job['name']} has timeout {timeout} s, which does not fit {misfit}, {route}.",
                "It is safe only if each dispatch sends it to a connection and queue for long jobs.",
                "Name them in the class: $this->onConnection('...')->onQueue('...') in its constructor.",
            )


@JOBS.rule("job-timeout-unreadable", WARNING)
def job_timeout_unreadable(subject: Subject) -> Iterator[Problem]:
    boot = subject.boot if subject.programs else {}
    harm = "It may be longer than retry_after."
    for job in boot.get("jobs", []):
        if job["timeout"] is None:
            yield Problem(f"{job['name']} works out its timeout at run time.", harm, "Write it as public $timeout = N.")
    for name in boot.get("unloadable", []):
        yield Problem(f"{name} cannot be loaded, so its timeout is not known.", harm, "Mend or delete the class.")
    if "connections" in boot and "jobs" not in boot:
        yield Problem(
            f"the job classes were not read: {boot.get('error')}.",
            "One may have a timeout longer than retry_after.",
            "Mend the classes that do not load, or raise queue_workers_inspect_timeout.",
        )
