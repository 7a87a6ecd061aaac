"""The processes of one app that the watchdog may signal. What the app's files say of them is only a hint."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ..host import accounts
from ..host.procs import Proc, read_process, send
from ..host.records import RecordFolder, pid_of
from ..model.launcher import launcher_options
from ..model.lifecycle import SIGNALS, Request, SlotState
from ..model.program import ProgramSpec
from ..model.record import Record


@dataclass
class Watched:
    proc: Proc
    uid: int
    record: Record
    max_memory: int  # as its launcher was started with

    @cached_property
    def files(self) -> tuple[str, ...]:
        """In the app's folder, with those of its launcher."""
        pid, name = self.proc.pid, self.record["process"]
        return str(pid), f"{pid}.stop", f"{self.proc.group}.slot", f"{name}.launcher"


def max_memory_of(launcher: Proc) -> int:
    options = launcher_options(launcher.words)
    return options.max_memory if options else 0


def signal_all(procs: list[Proc], uid: int, number: int) -> None:
    for proc in procs:
        if uid and proc.lives() and proc.uid() == uid:
            send(proc.pid, number)


class Launchers:
    def __init__(self, folder: RecordFolder, user: Callable[[], str], app: str) -> None:
        self.folder, self.user, self.app = folder, user, app

    def uid(self) -> int:
        """0 if the app's user does not exist."""
        who = accounts.account(self.user())
        return who["uid"] if who else 0

    def is_ours(self, proc: Proc) -> bool:
        """Whether it is one of this app's launchers, run by the app's user."""
        options, uid = launcher_options(proc.words), self.uid()
        return bool(options and options.app == self.app and uid and proc.uid() == uid)

    def of(self, spec: ProgramSpec, slot: int) -> Proc | None:
        """The launcher that holds a slot, by its pid file."""
        text = self.folder.read(f"{spec['name']}_{slot:02d}.launcher").decode(errors="replace")
        pid = pid_of(text.strip().partition(" ")[0])
        proc = read_process(pid) if pid else None
        return proc if proc and self.is_ours(proc) else None

    def stands_by(self, launcher: Proc) -> bool:
        """One of format 2 does not say, and takes no harm from a request to wake."""
        return self.folder.slot_state(launcher.pid) in (SlotState.STANDING_BY, None)

    def ask(self, pid: int, request: Request) -> None:
        if (launcher := read_process(pid)) and self.is_ours(launcher):
            send(pid, SIGNALS[request])
