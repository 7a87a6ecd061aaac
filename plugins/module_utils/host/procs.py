"""The processes under each program, from /proc. Supervisor makes each of its children a process group's leader."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

TICKS, PAGE = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")
FORKED_WITHOUT_EXEC = 0x40


def _read(pid: int | str, name: str) -> str:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""  # it has just ended


@cache
def _libc() -> Any:
    import ctypes  # most watchdogs never need its memory

    return ctypes.CDLL(None)


def uptime() -> float:
    """The clock of the guard's records."""
    with open("/proc/uptime", "rb", buffering=0) as file:
        return float(file.read(100).split()[0])


@dataclass
class Proc:
    pid: int
    name: str
    parent: int
    group: int
    session: int
    started: int  # in ticks since the boot
    age: float
    cpu: float
    memory: int
    forked: bool  # and has not run exec, like a job's pcntl_fork()
    caught: int
    runs: bool = False  # or waits for a core or a disk

    @cached_property
    def words(self) -> list[str]:
        """Its command line, unless it has set a title."""
        return _read(self.pid, "cmdline").split("\0")

    def catches(self, number: int) -> bool:
        return bool(self.caught >> (number - 1) & 1)

    @property
    def is_php(self) -> bool:
        return "php" in self.name or self.name == "artisan"

    @property
    def in_loop(self) -> bool:
        """A worker or Horizon that has booted: Laravel catches SIGCONT just before it first polls."""
        return self.is_php and self.catches(signal.SIGCONT)

    @property
    def is_worker(self) -> bool:
        return self.in_loop and not self.forked

    def lives(self) -> bool:
        """Whether it still runs, and its id has not gone to another."""
        now = read_process(self.pid)
        return bool(now and now.started == self.started)

    def uid(self) -> int | None:
        found = re.search(r"^Uid:\s+(\d+)\s+\1\s+\1\b", _read(self.pid, "status"), re.M)
        return int(found[1]) if found else None

    def directory(self) -> str | None:
        """Its working directory."""
        with contextlib.suppress(OSError), self._as_its_user():
            return os.readlink(f"/proc/{self.pid}/cwd")
        return None

    def own_memory(self) -> int:
        """As `memory`, but with only its share of the pages that others have too, as a fork does. This is slower."""
        found = None
        with contextlib.suppress(OSError), self._as_its_user():
            found = re.search(r"^Pss:\s+(\d+) kB", _read(self.pid, "smaps_rollup"), re.M)
        return int(found[1]) << 10 if found else self.memory

    @contextlib.contextmanager
    def _as_its_user(self) -> Iterator[None]:
        """Root in a container may not look into another user's process. Unlike seteuid, this is for one thread."""
        owner = os.stat(f"/proc/{self.pid}")
        try:
            _libc().setfsgid(owner.st_gid)
            _libc().setfsuid(owner.st_uid)
            yield
        finally:
            _libc().setfsuid(os.geteuid())
            _libc().setfsgid(os.getegid())


def read_process(pid: int) -> Proc | None:
    head, _, tail = _read(pid, "stat").rpartition(") ")
    stat = tail.split()
    if not stat or stat[0] == "Z":
        return None
    return Proc(
        pid=pid,
        name=head.partition("(")[2],
        parent=int(stat[1]),
        group=int(stat[2]),
        session=int(stat[3]),
        started=int(stat[19]),
        age=time.clock_gettime(time.CLOCK_BOOTTIME) - int(stat[19]) / TICKS,
        cpu=(int(stat[11]) + int(stat[12])) / TICKS,
        memory=int(stat[21]) * PAGE,
        forked=bool(int(stat[6]) & FORKED_WITHOUT_EXEC),
        caught=int(stat[31]),
        runs=stat[0] in "RD",
    )


def process_groups() -> dict[int, list[Proc]]:
    groups: dict[int, list[Proc]] = {}
    for proc in filter(None, (read_process(int(name)) for name in os.listdir("/proc") if name.isdigit())):
        groups.setdefault(proc.group, []).append(proc)
    return groups


def mark_of(pid: int) -> str | None:
    """The guard's mark, which is a limit on file locks."""
    found = re.search(r"^Max file locks +(\d{10,})", _read(pid, "limits"), re.M)
    return found[1] if found else None


def marked_processes() -> dict[str, list[Proc]]:
    """Workers and all that their jobs have started."""
    marked: dict[str, list[Proc]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        if (mark := mark_of(int(name))) and (proc := read_process(int(name))):
            marked.setdefault(mark, []).append(proc)
    return marked


def descendants(pid: int, groups: dict[int, list[Proc]]) -> list[Proc]:
    children: dict[int, list[Proc]] = {}
    for proc in (proc for members in groups.values() for proc in members):
        children.setdefault(proc.parent, []).append(proc)
    found = children.pop(pid, [])
    for proc in found:  # the list grows as it is read
        found += children.pop(proc.pid, [])
    return found


def send(pid: int, number: int) -> None:
    """Signal a process, or with a negative id a group, that may just have ended."""
    if pid:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
