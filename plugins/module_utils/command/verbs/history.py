"""jobs, job, failed and retry."""

from __future__ import annotations

import socket
import time

from ...model.errors import StokerError
from ...model.search import Search, criteria
from ...operations import failed_jobs
from ...operations.jobs import search
from ...plan.failed_jobs import FailedJobsVerb, Filter, exact, first_releases, refuse_unclear
from ...plan.jobs import merge
from ...report import jobs as jobs_report
from ...report.failed_jobs import hints, listing, shortfalls
from ...report.failed_jobs import jobs as counted
from ..output import Exit
from ..session import Session

PREFIX, ALL = "--", "all"


def jobs(session: Session) -> Exit:
    given = session.given
    typed: Search = {"job": given.job, "queue": given.queue, "outcome": given.outcome, "since": given.since}
    criteria(typed, time.time(), PREFIX)
    return _search(session, typed, given.limit)


def job(session: Session) -> Exit:
    return _search(session, {"uuid": session.given.uuid}, 1)


def _search(session: Session, typed: Search, limit: int) -> Exit:
    host, answers = socket.gethostname(), search(session.target(), typed, limit)
    hosts: dict[str, jobs_report.HostAnswer] = {host: {"answers": answers, "error": None}}
    merged, errors = merge({host: answers}, typed, limit), jobs_report.errors(hosts)
    holds = not errors and bool(merged["attempts"] or "uuid" not in typed)
    data = {**merged, "notes": jobs_report.notes(hosts), "errors": errors}
    return session.report(holds, data, jobs_report.lines(hosts, merged, typed, ("HOST", "APP")))


def failed(session: Session) -> Exit:
    stores = failed_jobs.find(session.target(), _filter(session, None), session.given.limit, session.given.timeout)
    refuse_unclear([], stores, changing=False)
    lines = [line for found in stores for line in listing(found, first_releases(stores), PREFIX)]
    apps = [
        {"name": each["app"], "kept": each["kept"], "count": each["count"]}
        | {"groups": each["groups"], "jobs": each["jobs"]}
        for each in stores
    ]
    return session.report(True, {"apps": apps}, lines + hints(stores))


def retry(session: Session) -> Exit:
    given, target = session.given, session.target()
    if not (given.ids or given.job or given.queue or given.since) or (ALL in given.ids and given.ids[1:]):
        raise StokerError(f"Say which jobs to retry: some ids, --class, --queue, --since, or just {ALL}.")
    wanted = _filter(session, None if given.ids in ([], [ALL]) else given.ids)
    tallies = failed_jobs.act(FailedJobsVerb.RETRY, target, wanted, given.timeout)
    lines = [f"{app}: retried {counted(tally['done'])}" for app, tally in tallies.items()]
    short = [line for app, tally in tallies.items() for line in shortfalls(app, "retry", tally, given.timeout, PREFIX)]
    if not tallies and given.job:
        short = hints(failed_jobs.find(target, wanted, 0, given.timeout))
    return session.report(not short, {"apps": tallies}, lines or ["No failed job matches."], short)


def _filter(session: Session, ids: list[str] | None) -> Filter:
    given = session.given
    if given.queue is not None and not given.queue.strip():
        raise StokerError(f"{PREFIX}queue is empty. Give it a value, or leave it out.")
    wanted: Filter = {"ids": ids, "job": given.job, "queue": given.queue, "since": given.since}
    exact(wanted, time.time(), PREFIX)
    return wanted
