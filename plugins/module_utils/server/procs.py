"""The processes under each program, from /proc. Supervisor makes each of its children a process group's leader."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from dataclasses import dataclass
from functools import cached_property

from .. import layout

TICKS = os.sysconf("SC_CLK_TCK")


def _read(pid: int | str, name: str) -> str:
    try:
        with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""  # it has just ended


@dataclass
class Proc:
    pid: int
    name: str
    parent: int
    age: float
    cpu: float
    memory: int
    in_loop: bool  # a worker or Horizon that has booted: Laravel catches SIGCONT just before it first polls

    @cached_property
    def words(self) -> list[str]:
        return _read(self.pid, "cmdline").split("\0")

    @property
    def is_launcher(self) -> bool:
        return layout.LAUNCHER in self.words[:2]

    @property
    def is_artisan(self) -> bool:
        return self.name not in ("sh", "bash", "dash", "launch") and any(
            os.path.basename(word) == "artisan" for word in self.words
        )

    def release(self) -> str | None:
        """Its working directory. Root in a container may not look there, but the process's own user may."""
        try:
            owner = os.stat(f"/proc/{self.pid}")
            os.setegid(owner.st_gid)
            os.seteuid(owner.st_uid)
            return os.readlink(f"/proc/{self.pid}/cwd")
        except OSError:
            return None
        finally:
            os.seteuid(os.getuid())
            os.setegid(os.getgid())


def process_groups() -> dict[int, list[Proc]]:
    groups: dict[int, list[Proc]] = {}
    now, page = time.clock_gettime(time.CLOCK_BOOTTIME), os.sysconf("SC_PAGE_SIZE")
    for pid in filter(str.isdigit, os.listdir("/proc")):
        head, _, tail = _read(pid, "stat").rpartition(") ")
        stat = tail.split()
        if stat and stat[0] != "Z":
            proc = Proc(
                pid=int(pid),
                name=head.partition("(")[2],
                parent=int(stat[1]),
                age=now - int(stat[19]) / TICKS,
                cpu=(int(stat[11]) + int(stat[12])) / TICKS,
                memory=int(stat[21]) * page,
                in_loop=bool(int(stat[31]) >> (signal.SIGCONT - 1) & 1),
            )
            groups.setdefault(int(stat[2]), []).append(proc)
    return groups


def worker_of(launcher: int, members: list[Proc]) -> Proc | None:
    """The worker or Horizon master that a launcher runs, perhaps through a script that wraps PHP."""
    child = next((proc for proc in members if proc.parent == launcher and proc.is_artisan), None)
    if child and not child.in_loop:
        return next((proc for proc in members if proc.parent == child.pid and proc.in_loop), child)
    return child


def horizon_workers(members: list[Proc]) -> list[Proc]:
    return [proc for proc in members if "horizon:work" in proc.words]


def send(pid: int, number: int) -> None:
    """Signal a process, or with a negative id a group, that may just have ended."""
    if pid:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
