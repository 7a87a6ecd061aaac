"""Start a command of artisan as the app's user, in a session of its own, so that it outlasts the scheduler."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import subprocess
import uuid
from collections.abc import Iterator
from typing import IO, Any, TypedDict

from ..host import accounts, tasks
from ..host.records import RecordFolder
from ..model import paths
from ..model.app import App
from ..model.tasks import RunKind, Say, TickKind

# The shell holds the record, as its input, and adds how the command has ended.
SHELL = """
[ -f "$0/artisan" ] || exec echo '{"say":"absent"}' >&0
/bin/sh "$@" </dev/null
echo "{\\"say\\":\\"exit\\",\\"status\\":$?}" >&0
"""
NOT_INHERITED = ("INVOCATION_ID", "JOURNAL_STREAM", "MEMORY_PRESSURE_", "SUPERVISOR_", "SYSTEMD_")


class Request(TypedDict):
    """What a tick's PHP is told."""

    kind: TickKind
    minute: int
    covered: int  # the last minute that had a tick
    sweep: bool  # free the mutexes of dead runs, also of tasks that are not due
    owner: str  # how the owner of each mutex that it takes begins
    repeats: dict[str, dict[str, Any]]  # by key, what the earlier tick of this minute said of each sub-minute task
    path: str  # the app's
    interrupt: str  # files
    record: str


@contextlib.contextmanager
def new_record(folder: RecordFolder, kind: RunKind, **start: object) -> Iterator[tuple[str, IO[bytes]]]:
    """Locked from the first, so that a drain sees a run that is about to start. With no room it runs unrecorded."""
    name = f"{uuid.uuid4().hex}.{kind}"
    try:
        descriptor = tasks.open_to_append(folder, name, os.O_EXCL)
    except OSError:
        descriptor = os.open(os.devnull, os.O_WRONLY)
    with open(descriptor, "wb", buffering=0) as record:
        with contextlib.suppress(OSError):
            fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
            record.write(json.dumps({"say": Say.START, **start}).encode() + b"\n")
        yield name, record


def start(app: App, words: list[str], record: IO[bytes], request: Request | None) -> subprocess.Popen[bytes] | None:
    """No PAM is asked, so an expired password or a locked account keeps nothing from running."""
    who = accounts.account(app["user"])
    if not who or not who["uid"]:
        return None
    environment = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    environment |= {"PATH": paths.PATH, "SHELL": "/bin/sh", "LOGNAME": app["user"]}
    environment |= {"QUEUE_WORKERS_TICK": json.dumps(request)} if request else {}
    return subprocess.Popen(
        ["/bin/sh", "-c", SHELL, app["path"], paths.script_file(app["name"]), *words],
        cwd="/",
        env=environment,
        user=who["uid"],
        group=who["gid"],
        extra_groups=who["groups"],
        umask=0o022,
        start_new_session=True,
        stdin=record,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
