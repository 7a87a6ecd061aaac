"""Rules about how an app's jobs end, and about the history that tells it."""

from __future__ import annotations

from collections.abc import Iterator

from ..model import paths
from ..model.attempt import Attempt, AttemptOutcome
from ..model.evidence import failing
from .health_rules import HEALTH, Running
from .register import ERROR, WARNING, Problem

UNREAD_FOR = 30


@HEALTH.rule("class-failing", ERROR)
def class_failing(running: Running) -> Iterator[Problem]:
    polled = {f"{queue['connection']}:{queue['name']}" for queue in running.queues}
    is_whole = {row["program"] for row in running.processes} == {each.name for each in running.resolved.programs}
    for evidence in running.resolved.measured["troubled"]:
        job, last = evidence["job"], evidence["last"]
        sign = failing(evidence, running.seen["time"], running.resolved.release)
        if last and sign and (is_whole or last["queue"] in polled):
            yield Problem(
                f"{job} keeps failing: {sign}. The last attempt {_ending(last)}.",
                f"That work is not being done. It began in {evidence['began_in']}.",
                "`queue-workers jobs` or that playbook shows its attempts. "
                "Mend the cause, then use `queue-workers retry` or failed_jobs.",
                names=(job,),
            )


def _ending(attempt: Attempt) -> str:
    if attempt["outcome"] == AttemptOutcome.TIMED_OUT:
        return f"ran past its timeout of {attempt['timeout']:g} s"
    if attempt["outcome"] == AttemptOutcome.DIED:
        return "died with its worker"
    cause = ": ".join(filter(None, (attempt["exception"], attempt["message"].rstrip("."))))
    return f"failed with {cause}" if cause else "called fail()"


@HEALTH.rule("history-stale", ERROR)
def history_stale(running: Running) -> Iterator[Problem]:
    if (seconds := running.seen["unread"].get(running.resolved.app["name"], 0)) > UNREAD_FOR:
        yield Problem(
            f"the outcomes of its jobs have not been read for {seconds:.0f} s.",
            "Jobs may be failing, and nothing would tell.",
            f"Run site, which starts the watchdog. If this stays, `journalctl -u {paths.WATCHDOG}` has the cause.",
        )


@HEALTH.rule("history-unwritable", ERROR)
def history_unwritable(running: Running) -> Iterator[Problem]:
    if error := running.resolved.measured["history"]["error"]:
        yield Problem(
            f"its job history cannot be written: {error}.",
            "Attempts are still counted and checked, but they cannot be looked up later.",
            f"Free some space in {paths.HISTORIES}, mend its disk, or close what holds the file open.",
        )


@HEALTH.rule("history-incomplete", WARNING, advisory=True)
def history_incomplete(running: Running) -> Iterator[Problem]:
    history, path = running.resolved.measured["history"], paths.history_file(running.resolved.app["name"])
    harm = "Some attempts of the last day cannot be looked up."
    if history["damaged"]:
        yield Problem("its job history was damaged, and was begun anew.", harm, f"The old file is {path}.damaged.")
    if history["rejected"]:
        yield Problem(
            "lines that no guard wrote, or that were cut short, were left out of its job history.",
            harm,
            f"See that the app writes nothing to {paths.RECORDS}, and that there is room.",
        )
    if history["unsaved"] and not history["error"]:
        yield Problem(
            "attempts were counted without their details, in a flood or while the history could not be written.",
            harm,
            "Nothing, if the cause is gone.",
        )
