"""An app's folder of records. The app writes there, so nothing is followed, waited for or read without a bound."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import stat
import time
from itertools import islice

from ..model import paths
from ..model.attempt import LINE_BYTES, SPOOL, SPOOL_TO_READ, parse_attempt
from ..model.lifecycle import SlotState
from ..model.record import RECORD_BYTES, Record, is_unclosed, parse_record
from . import saved_state, space, system
from .procs import Proc, uptime
from .saved_state import Topic

MOST_ENTRIES = 20_000
MOST_BYTES = 128 << 20  # two spools at their limit, the largest record, and thousands of workers
FULL_IS_TOLD_FOR = 60  # seconds, as the watchdog soon makes room
LARGEST_FILE = 64 << 20  # a record may hold a failed job's payload
_APP_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)


class RecordFolder:
    """Only root can write the folder above, so the path of this one is safe. Names in it have no slash."""

    def __init__(self, app: str) -> None:
        self.app = app
        self.path = f"{paths.RECORDS}/{app if _APP_NAME.fullmatch(app) else '.none'}"

    def mount(self) -> None:
        """Bound a new or empty folder with a file system of its own, where that is allowed."""
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        os.makedirs(self.path, mode=0o700, exist_ok=True)
        if not os.path.ismount(self.path) and not self.names():
            options = f"size={MOST_BYTES},nr_inodes={MOST_ENTRIES},mode=0700,nosuid,nodev,noexec"
            with contextlib.suppress(OSError):
                system.run("mount", "-t", "tmpfs", "-o", options, "queue-workers", self.path, check=False)

    def destroy(self) -> None:
        if os.path.ismount(self.path):
            system.run("umount", "--lazy", self.path, check=False)
        shutil.rmtree(self.path, ignore_errors=True)

    def is_full(self) -> bool:
        """A plain folder is once it has what a mounted one could hold, or half of its file system."""
        if os.path.ismount(self.path):
            return space.is_full(self.path)
        names, used = self.names(), 0
        if not 0 < len(names) < MOST_ENTRIES:
            return bool(names)
        for name in names:
            with contextlib.suppress(OSError):
                used += os.lstat(f"{self.path}/{name}").st_blocks * 512
        return used >= min(MOST_BYTES, shutil.disk_usage(self.path).total // 2 or MOST_BYTES)

    def note_full(self) -> None:
        saved_state.save(self.app, Topic.RECORDS_FULL, uptime())

    def was_full(self) -> bool:
        """Now, or at one of the watchdog's last looks."""
        noted = saved_state.load(self.app, Topic.RECORDS_FULL)
        return (noted is not None and abs(uptime() - noted) < FULL_IS_TOLD_FOR) or self.is_full()

    def names(self) -> list[str]:
        try:
            with os.scandir(self.path) as entries:
                return [entry.name for entry in islice(entries, MOST_ENTRIES)]
        except OSError:
            return []

    def changed(self) -> int:
        """When it last got or lost a file."""
        return os.stat(self.path).st_mtime_ns if os.path.isdir(self.path) else 0

    def read(self, name: str, most: int = RECORD_BYTES, offset: int = 0) -> bytes:
        """Nothing for what is not a plain file with one name."""
        try:
            descriptor = os.open(f"{self.path}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            return b""
        try:
            info = os.fstat(descriptor)
            return os.pread(descriptor, most, offset) if stat.S_ISREG(info.st_mode) and info.st_nlink == 1 else b""
        finally:
            os.close(descriptor)

    def record(self, name: int | str) -> Record | None:
        """A read can overlap the guard's write, so what makes no sense is read once more."""
        record = parse_record(self.read(str(name))) or parse_record(self.read(str(name)))
        if record and not record["clock"]:
            ahead = round(uptime() - time.monotonic())
            record["born"], record["since"] = record["born"] + ahead, record["since"] + ahead
        return record

    def unclosed(self, older_than: float = 0) -> dict[str, Record]:
        """The records of dead attempts that wait for the closer."""
        names = (name for name in filter(is_unclosed, self.names()) if self.age(name) >= older_than)
        return {name: record for name in names if (record := self.record(name))}

    def identity(self, name: str) -> str | None:
        """What tells a file from the next of its name, or from itself after a write. None: there is none."""
        try:
            info = os.lstat(f"{self.path}/{name}")
        except OSError:
            return None
        return f"{info.st_ino} {info.st_mtime_ns}"

    def age(self, name: str) -> float:
        """The seconds since it was written or renamed."""
        try:
            return abs(time.time() - os.lstat(f"{self.path}/{name}").st_ctime)
        except OSError:
            return 0

    def unread_for(self) -> float:
        """The age of the oldest outcome that is not in the job history yet."""
        now = time.time()
        lines = (self.read(name, LINE_BYTES).strip().partition(b"\n")[0] for name in (SPOOL_TO_READ, SPOOL))
        return max((now - each["time"] for line in lines if (each := parse_attempt(line, now))), default=0)

    def records(self) -> dict[int, Record]:
        return {pid: record for pid in filter(None, map(pid_of, self.names())) if (record := self.record(pid))}

    def slot_state(self, launcher: int) -> SlotState | None:
        word = self.read(f"{launcher}.slot").decode(errors="replace").strip()
        return SlotState(word) if word in tuple(SlotState) else None

    def was_asked_to_leave(self, worker: int) -> bool:
        return os.path.lexists(f"{self.path}/{worker}.stop")

    def is_swollen(self, name: str) -> bool:
        try:
            return os.lstat(f"{self.path}/{name}").st_size > LARGEST_FILE
        except OSError:
            return False

    def rename(self, name: str, new: str) -> None:
        with contextlib.suppress(OSError):
            os.rename(f"{self.path}/{name}", f"{self.path}/{new}")

    def remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(f"{self.path}/{name}")


def pid_of(name: str) -> int | None:
    return int(name) if name.isascii() and name.isdigit() and len(name) < 9 and name[0] != "0" else None


def belongs_to(record: Record, proc: Proc, now: float) -> bool:
    """A record may outlast its worker, and another process may get that id."""
    return record["born"] >= now - proc.age - 2 and not proc.forked
