"""An app's scheduled tasks on this host: the records of their runs, and what is saved of them."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import time
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path

from ..model import paths
from ..model.file import File
from ..model.tasks import INTERRUPT, MINUTE, Command, Run, RunKind, Say, parse_commands, parse_lines
from ..model.timetable import Timetable, new_timetable
from . import files, masking, saved_state
from .records import RecordFolder
from .saved_state import Topic

MOST_BYTES = {RunKind.TICK: 512 << 10, RunKind.TASK: 8 << 10}
MOST_RUNS = 500
HALTED = Path(paths.RUN, "scheduler.halted")  # the machine is about to stop
_RECORD = re.compile(r"([0-9a-f]{32})\.(tick|task)")


def commands(app: str) -> list[Command]:
    """None while cron runs them, as it does for a server that an earlier release has provisioned."""
    is_crons = os.path.exists(paths.cron_file(app))
    return [] if is_crons else parse_commands(files.text_of(paths.commands_file(app)) or "")


def timetable(app: str) -> Timetable | None:
    """None if the scheduler has nothing to run for the app."""
    with contextlib.suppress(FileNotFoundError):
        if commands(app):
            saved: Timetable | None = saved_state.load(app, Topic.TIMETABLE)
            if saved and saved["minute"]:
                return saved
            new = new_timetable(os.stat(paths.commands_file(app)).st_ctime)
            return {**new, "id": saved["id"]} if saved else new
    return None


def wait_for_handover(wanted: Mapping[str, File | None]) -> None:
    """Before a schedule moves from cron, back to it, or to another name. A minute is started in its first seconds."""
    changed = {path: bool(file) for path, file in wanted.items() if os.path.exists(path) != bool(file)}
    is_renamed = len({comes for path, comes in changed.items() if fnmatch(path, paths.commands_file("*"))}) > 1
    moves = is_renamed or any(path.startswith(paths.CRON) for path in changed)
    while moves and not 10 <= time.time() % MINUTE < 50:
        time.sleep(0.2)


def record_names(folder: RecordFolder) -> list[str]:
    return [name for name in folder.names() if _RECORD.fullmatch(name)]


def read_run(folder: RecordFolder, name: str) -> Run | None:
    """None until it has said how it starts, which it does only once it holds the lock."""
    run_id, _, suffix = name.partition(".")
    if not folder.read(name, 1):
        return None
    is_locked, kind = is_alive(folder, name), RunKind(suffix)
    lines = parse_lines(folder.read(name, MOST_BYTES[kind]))
    written = time.time() - folder.age(name)
    return Run(run_id, kind, lines, written, is_locked) if lines and lines[0]["say"] == Say.START else None


def is_alive(folder: RecordFolder, name: str) -> bool:
    try:
        with open(os.open(f"{folder.path}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as record:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def live_runs(app: str) -> list[Run]:
    folder = RecordFolder(app)
    alive = [name for name in record_names(folder) if is_alive(folder, name)][:MOST_RUNS]
    return [run for name in alive if (run := read_run(folder, name)) and not run.is_over]


def running(app: str) -> list[str]:
    """The names of the ticks and tasks that run now."""
    names = [run.lines[0]["name"] for run in live_runs(app)]
    manifest = files.manifest(app) if names else None
    hidden = masking.secrets(manifest["app"]) if manifest else []
    return sorted({masking.scrub(name, hidden) for name in names})


@contextlib.contextmanager
def as_owner(folder: RecordFolder) -> Iterator[None]:
    """Root writes nothing where the app can. This holds for all threads."""
    os.seteuid(os.stat(folder.path).st_uid)
    try:
        yield
    finally:
        os.seteuid(os.getuid())


def open_to_append(folder: RecordFolder, name: str, flags: int = 0) -> int:
    with as_owner(folder):
        flags |= os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
        return os.open(f"{folder.path}/{name}", flags, 0o600)


def append(folder: RecordFolder, name: str, text: str, flags: int = 0) -> None:
    """If there is room."""
    with contextlib.suppress(OSError), open(open_to_append(folder, name, flags), "wb", buffering=0) as file:
        file.write(text.encode())


def interrupt(app: str) -> None:
    """End the repeats of sub-minute tasks. Unless the app is drained, a new tick goes on with them."""
    folder = RecordFolder(app)
    folder.remove(INTERRUPT)
    with contextlib.suppress(OSError), open(f"{folder.path}/{INTERRUPT}", "x") as file:  # "x" follows no link
        os.fchmod(file.fileno(), 0o644)
        file.write(str(time.time()))


def forget(app: str) -> None:
    """If its tasks are switched on again, the minutes between were not missed. A run may still hold a mutex."""
    saved = saved_state.load(app, Topic.TIMETABLE)
    saved_state.discard(app, Topic.TIMETABLE)
    if saved and files.manifest(app):
        saved_state.save(app, Topic.TIMETABLE, {**new_timetable(0), "id": saved["id"], "minute": 0}, on_disk=True)
