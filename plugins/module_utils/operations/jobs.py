"""Search the job history. No app is booted, and nothing is changed."""

from __future__ import annotations

import contextlib
import difflib
import sqlite3
import time
from collections.abc import Callable, Iterator
from typing import Any

from ..host import files, saved_state
from ..host.history_reader import HistoryReader, is_damage, reading
from ..host.job_history import ROUTINE
from ..host.records import RecordFolder
from ..host.saved_state import Topic
from ..model import paths
from ..model.app import App
from ..model.attempt import TROUBLES, AttemptOutcome
from ..model.search import Criteria, Search, criteria, is_class, is_queue, nearest_class, utc
from ..plan.jobs import MOST_SHOWN, Answer, most_shown, no_answer
from ..plan.selection import Target
from ..rules.outcome_health import UNREAD_FOR
from .installed import choose

MOST_NAMES = 2000  # among which a similar one is looked for


def search(target: Target, typed: Search, limit: int = 20) -> list[Answer]:
    """By app; `plan.jobs.merge` adds them up. A history that cannot be read is that app's `error`."""
    wanted, limit, manifests = criteria(typed, time.time()), most_shown(typed, limit), files.manifests()
    chosen = choose(target, manifests)
    return [_answer(manifests[name]["app"], programs, wanted, limit) for name, programs in chosen.items()]


def first_releases(app: str, uuids: list[str]) -> dict[str, tuple[float, str]]:
    """When and in which release each of some jobs first went wrong, as far as this host knows."""
    with contextlib.suppress(sqlite3.Error, OSError), reading(app) as history:
        attempts = history.newest({"uuid": uuids}, TROUBLES, 10 * MOST_SHOWN) if history and uuids else []
        return {each["uuid"]: (each["time"], each["release"]) for each in reversed(attempts)}
    return {}


def _answer(app: App, programs: list[str] | None, wanted: Criteria, limit: int) -> Answer:
    answer, path = no_answer(app["name"]), paths.history_file(app["name"])
    answer["gaps"] += _never_written(app, wanted.since or 0)
    try:
        with reading(app["name"]) as history:
            if history:
                _look(history, programs, wanted, limit, answer)
            if not answer["gaps"] and (not history or history.is_empty()):
                answer["gaps"].append(
                    "There is no history yet. It begins with the first job that ends after site has run."
                )
    except (sqlite3.Error, OSError) as error:
        cause = f"cannot be read ({error}). Try again. If this stays, status tells whether the watchdog and disk work."
        if is_damage(error):
            cause = f"is damaged. Rename it to {app['name']}.sqlite.damaged, and the next job begins a new one."
        return {**no_answer(app["name"]), "error": f"{path} {cause}"}
    return answer


def _look(history: HistoryReader, programs: list[str] | None, wanted: Criteria, limit: int, answer: Answer) -> None:
    outcomes, match = wanted.outcomes or list(AttemptOutcome), _match(history, programs, wanted, answer)
    if wanted.uuid:
        if folded := sum(history.counts({"uuid": [""], **match}, outcomes).values()):
            answer["gaps"].append(f"Attempts with no uuid, as after a flood: {folded}. This job's may be among them.")
        match = {"uuid": [wanted.uuid, wanted.uuid.upper()], **match}
    answer["counts"] = history.counts(match, outcomes)
    answer["attempts"] = history.newest(match, [each for each in outcomes if answer["counts"][each]], limit)[-limit:]
    for table, (count, until) in history.dropped(outcomes).items():
        if until >= (wanted.since or 0):
            kind = "successes and releases" if table == ROUTINE else "failures, timeouts and deaths"
            answer["gaps"].append(
                f"{count} {kind} up to {utc(until)} were dropped for history_max_size, and are not counted."
            )


def _match(
    history: HistoryReader, programs: list[str] | None, wanted: Criteria, answer: Answer
) -> dict[str, list[Any]]:
    """Turn what was typed into the names that the history has."""
    tests: dict[str, Callable[[str], bool]] = {}
    if job := wanted.job:
        tests["job"] = lambda name: is_class(job, name)
    if queue := wanted.queue:
        tests["queue"] = lambda name: is_queue(queue, name)
    if own := programs:
        tests["process"] = lambda name: paths.program_of_process(name) in own
    matching: dict[str, set[str]] = {column: set() for column in tests}
    others: dict[str, set[str]] = {column: set() for column in tests}
    for column, name in history.names(tests):
        if tests[column](name):
            matching[column].add(name)
        elif len(others[column]) < MOST_NAMES:
            others[column].add(name)
    answer["classes"] = sorted(matching.get("job", ()))
    if job and not matching["job"]:
        answer["similar"] += filter(None, [nearest_class(job, others["job"])])
    if queue and not matching["queue"]:
        answer["similar"] += difflib.get_close_matches(queue, others["queue"], n=1, cutoff=0.5)
    match: dict[str, list[Any]] = {column: sorted(names) for column, names in matching.items()}
    return {"time": [wanted.since], **match} if wanted.since else match


def _never_written(app: App, since: float) -> Iterator[str]:
    if not app["history_max_size"]:
        yield "No attempt is kept, as history_max_size is 0."
        return
    if not app["guard"]:
        yield "No attempt is recorded while guard is false."
    if (seconds := RecordFolder(app["name"]).unread_for()) > UNREAD_FOR:
        yield f"The attempts of the last {seconds:.0f} s or more are not in the history yet. status tells why."
    health = (saved_state.load(app["name"], Topic.MEASURED) or {}).get("history", {})
    if health.get("error"):
        yield f"New attempts are lost, as the history cannot be written: {health['error']}."
    losses = {
        "damaged": "The history was damaged, and was begun anew at {}.",
        "unsaved": "Details were lost in a flood or while the history could not be written, last at {}.",
        "rejected": "Lines that made no sense were left out, last at {}.",
    }
    yield from (text.format(utc(health[key])) for key, text in losses.items() if health.get(key, 0) > since)
