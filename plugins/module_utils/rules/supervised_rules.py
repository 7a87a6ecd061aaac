"""The audit's rules about a hand-written program's section in Supervisor's config."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from .audited_program import AuditedProgram
from .register import ERROR, WARNING, Problem, RuleSet, suggest

ENOUGH_RETRIES = 30  # retry n waits n seconds, so these outlast an outage of nearly eight minutes
GRACEFUL = ("TERM", "QUIT", "INT")
LOG_KEYS = ("logfile", "logfile_maxbytes", "logfile_backups", "capture_maxbytes", "events_enabled", "syslog")
KEYS = (
    *("command", "process_name", "numprocs", "numprocs_start", "priority", "autostart", "startsecs", "startretries"),
    *("autorestart", "exitcodes", "stopsignal", "stopwaitsecs", "stopasgroup", "killasgroup", "user", "environment"),
    *("redirect_stderr", "directory", "umask", "serverurl"),
    *(f"{stream}_{key}" for stream in ("stdout", "stderr") for key in LOG_KEYS),
)
SUPERVISED = RuleSet[AuditedProgram]()


@SUPERVISED.rule("autorestart", ERROR)
def autorestart(audited: AuditedProgram) -> Iterator[Problem]:
    if (value := audited.found["autorestart"]) != "true":
        source = "" if "autorestart" in audited.found["keys"] else " (Supervisor's default)"
        yield Problem(
            f"autorestart is {value}{source}.",
            "A daemon that exits 0, as many do when they are told to restart, stays down."
            if audited.found["daemon"]
            else "A worker exits 0 after queue:restart, --max-time or a lost database, and then stays down.",
            "Write autorestart=true.",
            key="autorestart",
        )


@SUPERVISED.rule("stop-signal", ERROR)
def stop_signal(audited: AuditedProgram) -> Iterator[Problem]:
    name = audited.found["stopsignal"]
    if name not in GRACEFUL + (("WINCH", "HUP") if audited.found["launcher"] else ()):
        yield Problem(
            f"stopsignal is {name}, which a worker does not take as a request to finish its job and leave.",
            "A stop kills the running job half way.",
            "Write stopsignal=TERM.",
            key="stopsignal",
        )


@SUPERVISED.rule("group-term", WARNING)
def group_term(audited: AuditedProgram) -> Iterator[Problem]:
    if audited.found["stopasgroup"] and audited.found["stopsignal"] in GRACEFUL:
        horizon = " It also cuts Horizon's wait for its workers short." if audited.found["command"] == "horizon" else ""
        first = "Put exec in front of php, then write" if audited.found["parent"] else "Write"
        yield Problem(
            f"stopasgroup sends {audited.found['stopsignal']} to the whole process group.",
            f"A stop kills the child processes of a running job, such as an encoder or a PDF tool.{horizon}",
            f"{first} stopasgroup=false and killasgroup=true.",
            key="stopasgroup",
        )


@SUPERVISED.rule("wrapper-parent", WARNING)
def wrapper_parent(audited: AuditedProgram) -> Iterator[Problem]:
    if parent := audited.found["parent"]:
        yield Problem(
            f"{parent} may stay in front of the {audited.noun}, and get its stop signal.",
            "Supervisor then takes the program for stopped while the daemon goes on, and keeps its port."
            if audited.found["daemon"]
            else "Supervisor then takes the program for stopped while the worker goes on, or is killed with its job.",
            "Run php directly, with directory=, environment= and user=; in a shell, put exec in front of php.",
            key="command",
        )


@SUPERVISED.rule("log-shared", WARNING)
def log_shared(audited: AuditedProgram) -> Iterator[Problem]:
    for log in audited.found["logs"]:
        if log["rotated_by"] > 1:
            stream = log["key"].partition("_")[0]
            yield Problem(
                f"{log['rotated_by']} streams write and rotate {log['path']}.",
                "Each rotation loses lines: a fifth of them with two processes.",
                f"Write {log['key']}=/var/log/supervisor/%(program_name)s_%(process_num)02d.{stream}.log.",
                key=log["key"],
            )


@SUPERVISED.rule("log-writable", WARNING)
def log_writable(audited: AuditedProgram) -> Iterator[Problem]:
    for log in audited.found["logs"]:
        if log["writable_at"]:
            yield Problem(
                f"'{audited.installation['user']}' can write {log['writable_at']}, on the way to "
                f"{posixpath.dirname(log['path'])}.",
                "Supervisor opens logs as root and follows links, so the app could write any file as root.",
                f"Move {log['key']} to a folder that only root can write, such as /var/log/supervisor.",
                key=log["key"],
            )


@SUPERVISED.rule("start-retries", WARNING)
def start_retries(audited: AuditedProgram) -> Iterator[Problem]:
    retries = audited.found["startretries"]
    if not audited.found["startsecs"]:
        yield Problem(
            "startsecs is 0.",
            f"During an outage of the database or the cache the {audited.noun} restarts without a pause, "
            "and looks healthy.",
            "Write startsecs=5 and startretries=1000000.",
            key="startsecs",
        )
    elif retries < ENOUGH_RETRIES:
        source = "" if "startretries" in audited.found["keys"] else " (Supervisor's default)"
        yield Problem(
            f"startretries is {retries}{source}.",
            f"{sum(range(retries + 1)) + 1} s without its database or cache leave the {audited.noun} FATAL for good.",
            "Write startsecs=5 and startretries=1000000.",
            key="startretries",
        )


@SUPERVISED.rule("systemd-stop-limit", WARNING)
def systemd_stop_limit(audited: AuditedProgram) -> Iterator[Problem]:
    limit, wait = audited.host["stop_limit"], audited.found["stopwaitsecs"]
    if limit and wait > limit:
        yield Problem(
            f"stopwaitsecs is {wait} s, but systemd gives all of Supervisor {limit} s to stop.",
            "At a reboot or a package upgrade a slower stop is cut off."
            if audited.found["daemon"]
            else "At a reboot or a package upgrade a longer job is cut off, or finishes as an orphan and runs again.",
            "Apply the supervisor role, or set TimeoutStopSec=infinity with `systemctl edit supervisor`.",
            key="stopwaitsecs",
        )


@SUPERVISED.rule("running-differs", WARNING)
def running_differs(audited: AuditedProgram) -> Iterator[Problem]:
    if audited.found["differs"]:
        yield Problem(
            "the file differs from what Supervisor runs.",
            "This verdict is about the file. `supervisorctl restart` does not load it.",
            "Run `supervisorctl update` while the workers are idle: the old stopwaitsecs governs that stop.",
        )


@SUPERVISED.rule("supervisor-down", WARNING)
def supervisor_down(audited: AuditedProgram) -> Iterator[Problem]:
    if not audited.host["answers"]:
        yield Problem(
            "Supervisor does not answer.",
            "Its workers may not be running, and the file cannot be compared with them.",
            "Start the supervisor service, or fix serverurl in its [supervisorctl] section.",
        )


@SUPERVISED.rule("key-unknown", WARNING)
def key_unknown(audited: AuditedProgram) -> Iterator[Problem]:
    for key in (key for key in audited.found["keys"] if key not in KEYS):
        fix = "Indent this line, so that it continues the command." if key.startswith("--") else "Fix or remove it."
        hint = "" if key.startswith("--") else suggest(key, KEYS)
        yield Problem(f"Supervisor has no key '{key}'.", "It passes over the line in silence.", hint + fix, key=key)


@SUPERVISED.rule("line-folded", WARNING)
def line_folded(audited: AuditedProgram) -> Iterator[Problem]:
    for key in audited.found["folded"]:
        yield Problem(
            f"the line after {key} is indented, so it is part of that value.",
            "The value is wrong, and the indented setting has no effect.",
            "Start each key at the beginning of its line.",
            key=key,
        )


@SUPERVISED.rule("section-repeated", WARNING)
def section_repeated(audited: AuditedProgram) -> Iterator[Problem]:
    for location in audited.found["also_in"]:
        yield Problem(
            f"this section is also in {location['file']}, line {location['line']}.",
            "Supervisor merges them into one program, and the later value of each key wins.",
            "Give each its own name, or delete one.",
        )
