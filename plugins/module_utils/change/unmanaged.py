"""Stop hand-written programs without cutting a job short. Each call takes one step."""

from __future__ import annotations

import os
import shlex
import signal
import time
from dataclasses import dataclass, field

from ..host.procs import Proc, process_groups, send
from ..host.supervisord import Supervisord
from ..model.activity import AT_REST, Process, ProcessState
from ..model.invocation import daemon_invocation

BOOT_CPU = 0.03  # no PHP gets as far as a job on less
GLANCE = 0.01
EXIT_DELAY = 2.0  # in which a wrapper ends after its worker, and Supervisor notices
STRAY_WAIT = 30  # seconds between TERM and KILL for what a stopped daemon has left behind

Tree = dict[int, list[Proc]]


@dataclass
class Leaving:
    """A hand-written process on its way out."""

    leader: int = 0
    awaited: set[int] = field(default_factory=set)
    groups: set[int] = field(default_factory=set)  # Horizon's workers may outlast their master in one of these
    gone: float | None = None  # when the awaited workers were first missed
    daemon: bool = False
    swept: float | None = None  # when what a daemon left behind got TERM

    def left(self, tree: Tree) -> list[Proc]:
        return [proc for group in self.groups for proc in tree.get(group, []) if may_hold_a_job(proc)]


def may_hold_a_job(proc: Proc) -> bool:
    """A lasting worker takes none before it is in its loop. Of --once, only the time that it has used tells."""
    return proc.is_worker or (proc.is_php and not proc.forked and "--once" in proc.words and proc.cpu > BOOT_CPU)


def family(leader: int, tree: Tree) -> Tree:
    """A process's group, and the groups that its members have started, as `su` does."""
    groups = {leader: tree.get(leader, [])}
    parents = {proc.pid for proc in groups[leader]}
    return groups | {group: procs for group, procs in tree.items() if any(proc.parent in parents for proc in procs)}


def _working(groups: Tree) -> list[Proc]:
    return [proc for procs in groups.values() for proc in procs if may_hold_a_job(proc)]


def runs_daemon(leader: int, tree: Tree) -> bool:
    """By its command line. If a title has replaced that, it is a daemon unless it behaves as a worker."""
    proc = next((proc for proc in tree.get(leader, []) if proc.pid == leader), None) if leader else None
    if not proc:
        return False
    words = list(filter(None, proc.words))
    if words and proc.is_php and not any("artisan" in word for word in words):
        return not _working(family(leader, tree))
    return daemon_invocation(shlex.join(words), None) is not None


class UnmanagedStopper:
    def __init__(self, supervisord: Supervisord) -> None:
        self.supervisord = supervisord
        self.leaving: dict[tuple[str, str], Leaving] = {}
        self.exits: set[tuple[str, str, int]] = set()
        self.awaited: set[int] = set()
        self.hurry = False

    def is_leaving(self, process: Process, tree: Tree) -> bool:
        """Whether a hand-written process may yet end because its worker was asked to leave."""
        state = self.leaving.get((process["group"], process["name"]), Leaving())
        if not state.awaited or state.leader != process["pid"]:
            return False
        if any(proc.pid in state.awaited for group in state.groups for proc in tree.get(group, [])):
            return True
        state.gone = state.gone or time.monotonic()
        return time.monotonic() - state.gone < EXIT_DELAY

    def stop(self, process: Process, tree: Tree) -> bool:
        """Stop a hand-written program, whose own stop would signal the job's children and kill it after 10 s.

        The worker alone is asked to leave, with no deadline. Supervisor, a shell loop or queue:listen then starts
        another, which is frozen and ended before it can have taken a job. If it got further, it is asked in its turn.
        """
        state = self.leaving.setdefault((process["group"], process["name"]), Leaving())
        working = {proc.pid for proc in state.left(tree)} & state.awaited
        if working and state.leader == process["pid"]:
            self.awaited |= working
            return False
        if not state.daemon and not state.leader and runs_daemon(process["pid"], tree):
            state.daemon = self.hurry = True
            return False  # by the next step each worker has been asked to leave
        ending = process["group"], process["name"], process["started"]
        if process["state"] == ProcessState.EXITED and ending not in self.exits:
            self.exits.add(ending)  # only a second look shows that autorestart does not bring it back
        elif process["state"] in AT_REST:
            return self._sweep(state, tree) if state.daemon else not state.left(tree)
        elif not process["pid"]:
            self.supervisord.stop(process)
        elif state.daemon:
            self._stop_daemon(process, state, tree)
            return False
        elif process["state"] != ProcessState.STOPPING:
            self._ask(process, state)
        self.hurry = True
        return False

    def _stop_daemon(self, process: Process, state: Leaving, tree: Tree) -> None:
        """With Supervisor's own stop. Its successor waits for the old workers' jobs, so it serves until they end."""
        state.groups.update(family(process["pid"], tree))
        busy = any(proc.pid in other.awaited for other in self.leaving.values() for proc in other.left(tree))
        if process["state"] != ProcessState.STOPPING and not busy:
            self.supervisord.stop(process)

    def _sweep(self, state: Leaving, tree: Tree) -> bool:
        """True once nothing is left that could hold a port. A shell in front of a daemon ends without it."""
        state.groups &= tree.keys()
        now = time.monotonic()
        if state.swept is None or now - state.swept > STRAY_WAIT:
            for group in state.groups:
                send(-group, signal.SIGTERM if state.swept is None else signal.SIGKILL)
            state.swept = now
        return not state.groups

    def _ask(self, process: Process, state: Leaving) -> None:
        leader = process["pid"]
        groups, frozen = family(leader, process_groups()), []
        try:
            if not any(proc.in_loop for proc in _working(groups)):
                frozen = list(groups)
                for group in frozen:
                    send(-group, signal.SIGSTOP)
                groups = family(leader, process_groups())
            working = _working(groups)
            if not working and any(proc.pid == leader for proc in groups[leader]):
                self.supervisord.stop(process)
                for group in groups:
                    send(-group, signal.SIGKILL)
            looping = {proc.pid for proc in working if proc.in_loop}
            mains = [proc for proc in working if proc.parent not in looping]
            for proc in mains:
                if proc.in_loop:  # --once would die at once
                    send(proc.pid, signal.SIGTERM)
            state.leader, state.awaited, state.gone = leader, {proc.pid for proc in mains}, None
            state.groups.update(groups)
        finally:
            for group in frozen:
                send(-group, signal.SIGCONT)

    def pause(self, seconds: float) -> None:
        """Wait before the next step, unless a restart must be caught."""
        end = time.monotonic() + (GLANCE if self.hurry else seconds)
        while (rest := end - time.monotonic()) > 0 and all(os.path.exists(f"/proc/{pid}") for pid in self.awaited):
            time.sleep(min(rest, GLANCE) if self.awaited else rest)
        self.hurry, self.awaited = False, set()
