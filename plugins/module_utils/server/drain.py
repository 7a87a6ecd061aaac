"""Stop processes without cutting a job short. Each call takes one step, and is repeated until all are down."""

from __future__ import annotations

import signal
import time

from ..model import Process
from .daemon import STOPPED, Daemon
from .procs import Proc, process_groups, send

YOUNG = 2.0  # a stop signal is lost on a launcher that has not set its trap yet
BOOT_CPU = 0.03  # no PHP gets as far as a job on less


class Drainer:
    def __init__(self, daemon: Daemon) -> None:
        self.daemon = daemon
        self.remind: set[int] = set()
        self.asked: dict[tuple[str, str], int] = {}  # hand-written process -> the id that was asked to leave
        self.hurry = False

    def drain(self, processes: list[Process], tree: dict[int, list[Proc]], handwritten: bool) -> list[Process]:
        """Ask the processes to stop, and return those that have not yet."""
        left = []
        for process in processes:
            members = tree.get(process["pid"], [])
            if handwritten and not any(proc.is_launcher for proc in members):
                if not self._coax(process, tree):
                    left.append(process)
            elif process["state"] not in STOPPED:
                self._stop(process, members)
                left.append(process)
        return left

    def _stop(self, process: Process, members: list[Proc]) -> None:
        if process["state"] != "STOPPING":
            self.daemon.stop(process)
        if all(proc.age < YOUNG for proc in members):
            self.remind.add(process["pid"])
        if process["pid"] in self.remind:
            send(process["pid"], signal.SIGWINCH)

    def _coax(self, process: Process, tree: dict[int, list[Proc]]) -> bool:
        """Stop a hand-written program, whose own stop would signal the job's children and kill it after 10 s.

        The worker alone is asked to leave, with no deadline. Supervisor then starts it again, and that new process
        is frozen and stopped before it can have taken a job. If it got further, it is asked in its turn.
        """
        key, pid = (process["group"], process["name"]), process["pid"]
        if process["state"] in STOPPED:
            return not any(proc.is_artisan for proc in tree.get(self.asked.get(key, -1), []))
        self.hurry = True
        if not pid:
            self.daemon.stop(process)
        elif process["state"] != "STOPPING" and self.asked.get(key) != pid:
            self._ask(process)
        elif {"queue:listen", "queue:work"} & {word for proc in tree.get(pid, []) for word in proc.words} == {
            "queue:listen"
        }:
            self._end(process)
        return False

    def _ask(self, process: Process) -> None:
        pid = process["pid"]
        send(-pid, signal.SIGSTOP)
        members = process_groups().get(pid, [])
        if not any(proc.in_loop or proc.cpu > BOOT_CPU for proc in members):
            self._end(process)
            return
        artisans = {proc.pid: proc for proc in members if proc.is_artisan}
        mains = [proc for proc in artisans.values() if proc.parent not in artisans]
        listeners = [proc for proc in mains if "queue:listen" in proc.words]  # stays frozen until its child is done
        for proc in members:
            if proc not in listeners:
                send(proc.pid, signal.SIGCONT)
        for proc in mains:
            if proc not in listeners and "--once" not in proc.words:  # these two would die at once
                send(proc.pid, signal.SIGTERM)
        self.asked[process["group"], process["name"]] = pid

    def _end(self, process: Process) -> None:
        self.daemon.stop(process)
        send(-process["pid"], signal.SIGKILL)

    def release(self) -> None:
        """Let frozen processes go on, when the change is undone."""
        for pid in self.asked.values():
            send(-pid, signal.SIGCONT)
        self.asked.clear()

    def pause(self, worked: float) -> None:
        """Wait before the next step: long enough to leave the cores to the workers, unless a restart must be caught."""
        time.sleep(0.01 if self.hurry else min(1.0, max(0.1, 2 * worked)))
        self.hurry = False
