"""The audit's rules about a hand-written worker's command and user, whatever starts it."""

from __future__ import annotations

from collections.abc import Iterator

from ..model.unmanaged import Manager
from .audited_program import AuditedProgram
from .register import ERROR, UNKNOWN, WARNING, Problem, RuleSet

HAND_WRITTEN = RuleSet[AuditedProgram]()  # whatever starts the worker


@HAND_WRITTEN.rule("root-user", ERROR, ignorable=False)
def root_user(audited: AuditedProgram) -> Iterator[Problem]:
    if audited.found["root"]:
        owner, manager = audited.installation["user"], audited.found["manager"]
        edit = {Manager.SUPERVISOR: "write user=", Manager.SYSTEMD: "write User="}.get(manager, "have cron run it as ")
        named = "user" in audited.found["keys"] or manager in (Manager.CRON, Manager.SCHEDULE)
        yield Problem(
            "it runs as root." if named else "no user is set, so it runs as root.",
            f"{'The app' if audited.found['daemon'] else 'Every job'} runs as root, "
            "and leaves files that the web server cannot write.",
            f"{edit[0].upper()}{edit[1:]}{owner}."
            if owner
            else f"Give the app's storage to a non-root account, and {edit}NAME.",
            key="user",
        )


@HAND_WRITTEN.rule("not-booted", UNKNOWN)
def not_booted(audited: AuditedProgram) -> Iterator[Problem]:
    facts, declared = audited.installation["facts"], audited.found["declared"]
    if facts["deployed"] and facts["php"] and not facts["boot"] and not (declared and declared["retry_after"]):
        harm = "Its retry_after and its jobs' timeouts are not known, so a job may run twice."
        if audited.installation["user"]:
            yield Problem("the app was not booted.", harm, "Leave queue_workers_inspect on, and name a real user.")
        else:
            what = "the app was not booted: it belongs to root, and app code is never run as root."
            yield Problem(what, harm, "Give the app's storage to a non-root account, and audit again.", key="user")


@HAND_WRITTEN.rule("command-invalid", ERROR)
def command_invalid(audited: AuditedProgram) -> Iterator[Problem]:
    problems = audited.found["arguments"]["problems"]
    if audited.found["command"] == "horizon":
        problems = problems + [f"horizon has no --{name}" for name in audited.options if not name.startswith("env")]
    for problem in dict.fromkeys(problems):
        yield Problem(
            f"the command is wrong: {problem}.",
            f"The {audited.noun} exits at each start, or runs without the setting that was meant.",
            "Write it as php /path/to/artisan COMMAND [CONNECTION] --option=value ...",
            key="command",
        )


@HAND_WRITTEN.rule("worker-once", ERROR)
def worker_once(audited: AuditedProgram) -> Iterator[Problem]:
    if "once" in audited.options:
        yield Problem(
            "--once enforces no timeout, and handles no stop signal.",
            "A slow job runs twice, and each stop kills the running job half way.",
            "Remove --once. For a new process after each job, write --max-jobs=1.",
            key="command",
        )


@HAND_WRITTEN.rule("queue-listen", ERROR)
def queue_listen(audited: AuditedProgram) -> Iterator[Problem]:
    if audited.found["command"] == "queue:listen":
        yield Problem(
            "queue:listen dies at once on a stop signal.",
            "Its running job is killed half way, or goes on with nothing to watch it.",
            "Write queue:work, and restart it at each deploy.",
            key="command",
        )


@HAND_WRITTEN.rule("horizon-work", WARNING)
def horizon_work(audited: AuditedProgram) -> Iterator[Problem]:
    if audited.found["command"] == "horizon:work":
        yield Problem(
            "horizon:work is run directly, without Horizon's master.",
            "horizon:terminate does not reach it, and without --tries it retries a failing job for ever.",
            "Write horizon or queue:work.",
            key="command",
        )


@HAND_WRITTEN.rule("release-pinned", WARNING)
def release_pinned(audited: AuditedProgram) -> Iterator[Problem]:
    if (current := audited.installation["current"]) and not audited.found["declared"]:
        yield Problem(
            f"{audited.installation['path']} is one release.",
            f"The {audited.noun} stays on old code after a deploy, and cannot start once that release is deleted.",
            f"Write {current} in its place, in the command and its working directory.",
            key="command",
        )
