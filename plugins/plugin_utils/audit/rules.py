"""The rules that only the audit has: what can be wrong with a hand-written program, and never with a generated one."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...module_utils.judge.findings import ERROR, UNKNOWN, WARNING, suggest
from .subjects import Case

ENOUGH_RETRIES = 30  # retry n waits n seconds, so these outlast an outage of nearly eight minutes
GRACEFUL = ("TERM", "QUIT", "INT")
LOG_KEYS = ("logfile", "logfile_maxbytes", "logfile_backups", "capture_maxbytes", "events_enabled", "syslog")
KEYS = (
    *("command", "process_name", "numprocs", "numprocs_start", "priority", "autostart", "startsecs", "startretries"),
    *("autorestart", "exitcodes", "stopsignal", "stopwaitsecs", "stopasgroup", "killasgroup", "user", "environment"),
    *("redirect_stderr", "directory", "umask", "serverurl"),
    *(f"{stream}_{key}" for stream in ("stdout", "stderr") for key in LOG_KEYS),
)


class Flaw(NamedTuple):
    key: str | None  # the line to edit; None, or a key that the section lacks, stands for its header
    what: str
    harm: str
    fix: str


Check = Callable[[Case], Iterator[Flaw]]
CHECKS: dict[str, tuple[str, Check]] = {}

# Findings that are all that can be said of a program or file: severity, facts, harm and edit.
UNJUDGED = {
    "supervisor-config": (
        ERROR,
        "Supervisor cannot load this: {detail}.",
        "It takes no change now, and at the next boot neither it nor any program would start.",
        "Mend this line, and save the file as UTF-8 without a byte-order mark; or move it out of the include path.",
    ),
    "command-unreadable": (
        UNKNOWN,
        "it seems to run a worker, through a script, a container, a shell variable or another unknown form. {detail}",
        "Its app and its numbers cannot be read, and it is not adopted.",
        "Write it as command=php /path/to/artisan queue:work ..., with the rest in environment= and directory=.",
    ),
    "file-missing": (
        UNKNOWN,
        "this group runs a worker, and no included file describes it.",
        "Its settings cannot be judged, and it goes at the next `supervisorctl update` or boot.",
        "Restore its file, or stop and remove the group.",
    ),
    "not-audited": (
        UNKNOWN,
        "this host gave no answer.",
        "Nothing is known of its programs.",
        "See the run's output for the cause.",
    ),
}


def rule(name: str, severity: str) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        CHECKS[name] = severity, check
        return check

    return register


@rule("root-user", ERROR)
def root_user(case: Case) -> Iterator[Flaw]:
    if case.found["root"]:
        owner = case.installation["user"]
        yield Flaw(
            "user",
            "it runs as root." if "user" in case.found["keys"] else "no user is set, so it runs as root.",
            "Every job runs as root, and leaves files that the web server cannot write.",
            f"Write user={owner}." if owner else "Give the app's storage to a non-root account, and write user=NAME.",
        )


@rule("not-booted", UNKNOWN)
def not_booted(case: Case) -> Iterator[Flaw]:
    facts, declared = case.installation["facts"], case.found["declared"]
    if facts["deployed"] and facts["php"] and not facts["boot"] and not (declared and declared["retry_after"]):
        harm = "Its retry_after and its jobs' timeouts are not known, so a job may run twice."
        if case.installation["user"]:
            yield Flaw(None, "the app was not booted.", harm, "Leave queue_workers_inspect on, and name a real user.")
        else:
            what = "the app was not booted: it belongs to root, and app code is never run as root."
            yield Flaw("user", what, harm, "Give the app's storage to a non-root account, and audit again.")


@rule("command-invalid", ERROR)
def command_invalid(case: Case) -> Iterator[Flaw]:
    problems = case.found["arguments"]["problems"]
    if case.found["command"] == "horizon":
        problems = problems + [f"horizon has no --{name}" for name in case.options if not name.startswith("env")]
    for problem in dict.fromkeys(problems):
        yield Flaw(
            "command",
            f"the command is wrong: {problem}.",
            "The worker exits at each start, or runs without the setting that was meant.",
            "Write it as php /path/to/artisan COMMAND [CONNECTION] --option=value ...",
        )


@rule("worker-once", ERROR)
def worker_once(case: Case) -> Iterator[Flaw]:
    if "once" in case.options:
        yield Flaw(
            "command",
            "--once enforces no timeout, and handles no stop signal.",
            "A slow job runs twice, and each stop kills the running job half way.",
            "Remove --once. For a new process after each job, write --max-jobs=1.",
        )


@rule("queue-listen", ERROR)
def queue_listen(case: Case) -> Iterator[Flaw]:
    if case.found["command"] == "queue:listen":
        yield Flaw(
            "command",
            "queue:listen dies at once on a stop signal.",
            "Its running job is killed half way, or goes on outside Supervisor's control.",
            "Write queue:work, and restart it at each deploy.",
        )


@rule("horizon-work", WARNING)
def horizon_work(case: Case) -> Iterator[Flaw]:
    if case.found["command"] == "horizon:work":
        yield Flaw(
            "command",
            "horizon:work is run directly, without Horizon's master.",
            "horizon:terminate does not reach it, and without --tries it retries a failing job for ever.",
            "Write horizon or queue:work.",
        )


@rule("autorestart", ERROR)
def autorestart(case: Case) -> Iterator[Flaw]:
    if (value := case.found["autorestart"]) != "true":
        source = "" if "autorestart" in case.found["keys"] else " (Supervisor's default)"
        yield Flaw(
            "autorestart",
            f"autorestart is {value}{source}.",
            "A worker exits 0 after queue:restart, --max-time or a lost database, and then stays down.",
            "Write autorestart=true.",
        )


@rule("stop-signal", ERROR)
def stop_signal(case: Case) -> Iterator[Flaw]:
    name = case.found["stopsignal"]
    if name not in GRACEFUL + (("WINCH", "HUP") if case.found["launcher"] else ()):
        yield Flaw(
            "stopsignal",
            f"stopsignal is {name}, which a worker does not take as a request to finish its job and leave.",
            "A stop kills the running job half way.",
            "Write stopsignal=TERM.",
        )


@rule("group-term", WARNING)
def group_term(case: Case) -> Iterator[Flaw]:
    if case.found["stopasgroup"] and case.found["stopsignal"] in GRACEFUL:
        horizon = " It also cuts Horizon's wait for its workers short." if case.found["command"] == "horizon" else ""
        first = "Put exec in front of php, then write" if case.found["parent"] else "Write"
        yield Flaw(
            "stopasgroup",
            f"stopasgroup sends {case.found['stopsignal']} to the whole process group.",
            f"A stop kills the child processes of a running job, such as an encoder or a PDF tool.{horizon}",
            f"{first} stopasgroup=false and killasgroup=true.",
        )


@rule("wrapper-parent", WARNING)
def wrapper_parent(case: Case) -> Iterator[Flaw]:
    if parent := case.found["parent"]:
        yield Flaw(
            "command",
            f"{parent} may stay in front of the worker, and get its stop signal.",
            "Supervisor then takes the program for stopped while the worker goes on, or is killed with its job.",
            "Run php directly, with directory=, environment= and user=; in a shell, put exec in front of php.",
        )


@rule("log-shared", WARNING)
def log_shared(case: Case) -> Iterator[Flaw]:
    for log in case.found["logs"]:
        if log["rotated_by"] > 1:
            stream = log["key"].partition("_")[0]
            yield Flaw(
                log["key"],
                f"{log['rotated_by']} streams write and rotate {log['path']}.",
                "Each rotation loses lines: a fifth of them with two processes.",
                f"Write {log['key']}=/var/log/supervisor/%(program_name)s_%(process_num)02d.{stream}.log.",
            )


@rule("log-writable", WARNING)
def log_writable(case: Case) -> Iterator[Flaw]:
    for log in case.found["logs"]:
        if log["writable_at"]:
            yield Flaw(
                log["key"],
                f"'{case.installation['user']}' can write {log['writable_at']}, on the way to "
                f"{posixpath.dirname(log['path'])}.",
                "Supervisor opens logs as root and follows links, so the app could write any file as root.",
                f"Move {log['key']} to a folder that only root can write, such as /var/log/supervisor.",
            )


@rule("release-pinned", WARNING)
def release_pinned(case: Case) -> Iterator[Flaw]:
    if (current := case.installation["current"]) and not case.found["declared"]:
        yield Flaw(
            "command",
            f"{case.installation['path']} is one release.",
            "The worker stays on old code after a deploy, and cannot start once that release is deleted.",
            f"Write {current} in its place, in command and directory.",
        )


@rule("start-retries", WARNING)
def start_retries(case: Case) -> Iterator[Flaw]:
    retries = case.found["startretries"]
    if not case.found["startsecs"]:
        yield Flaw(
            "startsecs",
            "startsecs is 0.",
            "During an outage of the database or the cache the worker restarts without a pause, and looks healthy.",
            "Write startsecs=5 and startretries=1000000.",
        )
    elif retries < ENOUGH_RETRIES:
        source = "" if "startretries" in case.found["keys"] else " (Supervisor's default)"
        yield Flaw(
            "startretries",
            f"startretries is {retries}{source}.",
            f"{sum(range(retries + 1)) + 1} s without its database or cache leave the worker FATAL for good.",
            "Write startsecs=5 and startretries=1000000.",
        )


@rule("systemd-stop-limit", WARNING)
def systemd_stop_limit(case: Case) -> Iterator[Flaw]:
    limit, wait = case.host["stop_limit"], case.found["stopwaitsecs"]
    if limit and wait > limit:
        yield Flaw(
            "stopwaitsecs",
            f"stopwaitsecs is {wait} s, but systemd gives all of Supervisor {limit} s to stop.",
            "At a reboot or a package upgrade a longer job is cut off, or finishes as an orphan and runs again.",
            "Apply the supervisor role, or set TimeoutStopSec=infinity with `systemctl edit supervisor`.",
        )


@rule("running-differs", WARNING)
def running_differs(case: Case) -> Iterator[Flaw]:
    if case.found["differs"]:
        yield Flaw(
            None,
            "the file differs from what Supervisor runs.",
            "This verdict is about the file. `supervisorctl restart` does not load it.",
            "Run `supervisorctl update` while the workers are idle: the old stopwaitsecs governs that stop.",
        )


@rule("supervisor-down", WARNING)
def supervisor_down(case: Case) -> Iterator[Flaw]:
    if not case.host["answers"]:
        yield Flaw(
            None,
            "Supervisor does not answer.",
            "Its workers may not be running, and the file cannot be compared with them.",
            "Start the supervisor service, or mend serverurl in its [supervisorctl] section.",
        )


@rule("key-unknown", WARNING)
def key_unknown(case: Case) -> Iterator[Flaw]:
    for key in (key for key in case.found["keys"] if key not in KEYS):
        fix = "Indent this line, so that it continues the command." if key.startswith("--") else "Mend or remove it."
        hint = "" if key.startswith("--") else suggest(key, KEYS)
        yield Flaw(key, f"Supervisor has no key '{key}'.", "It passes over the line in silence.", hint + fix)


@rule("line-folded", WARNING)
def line_folded(case: Case) -> Iterator[Flaw]:
    for key in case.found["folded"]:
        yield Flaw(
            key,
            f"the line after {key} is indented, so it is part of that value.",
            "The value is wrong, and the indented setting has no effect.",
            "Start each key at the beginning of its line.",
        )


@rule("section-repeated", WARNING)
def section_repeated(case: Case) -> Iterator[Flaw]:
    for place in case.found["also_in"]:
        yield Flaw(
            None,
            f"this section is also in {place['file']}, line {place['line']}.",
            "Supervisor merges them into one program, and the later value of each key wins.",
            "Give each its own name, or delete one.",
        )
