"""All that the audit can say of a program or file that it did not understand."""

from __future__ import annotations

from collections.abc import Iterator

from ..model.audit import Unparsed, UnparsedCause
from .config_advice import config_advice
from .register import ERROR, UNKNOWN, Problem, RuleSet

UNPARSED = RuleSet[Unparsed]()


@UNPARSED.rule("supervisor-config", ERROR, ignorable=False)
def broken(entry: Unparsed) -> Iterator[Problem]:
    if entry["why"] == UnparsedCause.BROKEN:
        yield Problem(
            f"Supervisor cannot load this: {entry['detail']}.",
            "It takes no change now, and at the next boot neither it nor any program would start.",
            config_advice(entry["detail"]),
        )


@UNPARSED.rule("command-unreadable", UNKNOWN)
def command_unreadable(entry: Unparsed) -> Iterator[Problem]:
    if entry["why"] == UnparsedCause.COMMAND_UNREADABLE:
        how = "through a script, a container, a shell variable or another unknown form"
        yield Problem(
            f"it seems to run a worker, {how}. {entry['detail']}".strip(),
            "Its app and its numbers cannot be read, and it is not adopted.",
            "Write the command as php /path/to/artisan queue:work ..., and set its variables and folder beside it.",
        )


@UNPARSED.rule("file-missing", UNKNOWN)
def file_missing(entry: Unparsed) -> Iterator[Problem]:
    if entry["why"] == UnparsedCause.FILE_MISSING:
        yield Problem(
            "this group runs a worker, and no included file describes it.",
            "Its settings cannot be checked, and it goes at the next `supervisorctl update` or boot.",
            "Restore its file, or stop and remove the group.",
        )


@UNPARSED.rule("supervisor-second", UNKNOWN)
def second_supervisord(entry: Unparsed) -> Iterator[Problem]:
    if entry["why"] == UnparsedCause.OTHER_SUPERVISORD:
        yield Problem(
            "a second supervisord runs with this file.",
            "One audit reads one daemon's files, so these programs were not checked.",
            f"Audit again with -e queue_audit_config={entry['location']['file']}.",
        )


@UNPARSED.rule("schedule-unread", UNKNOWN)
def schedule_unread(entry: Unparsed) -> Iterator[Problem]:
    if entry["why"] == UnparsedCause.SCHEDULE_UNREAD:
        yield Problem(
            "this runs an app's scheduler, and the app did not tell its schedule.",
            "A worker that the schedule starts was not checked.",
            "Leave queue_workers_inspect on, and see that `php artisan schedule:list` works for a non-root owner.",
        )


@UNPARSED.rule("not-audited", UNKNOWN)
def not_audited(entry: Unparsed) -> Iterator[Problem]:
    if entry["why"] == UnparsedCause.NO_ANSWER:
        yield Problem(
            "this host gave no answer.", "Nothing is known of its programs.", "See the run's output for the cause."
        )
