"""The launcher's helper, for what takes a look into /proc. It runs as the app's user.

ask PID KIND        have the launcher's child leave after its job
sweep GROUP         wait for the workers that the child has left in its process group, and end the rest
wait GROUP          only wait: as with a plain worker, a planned exit spares what jobs have left in the background
adopt GROUP SESSION sweep the group of a launcher that was killed
"""

from __future__ import annotations

import contextlib
import math
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from .procs import Proc, mark_of, process_groups, read_process, send

GUARD_LOADS_WITHIN = 2.0
PASSED_ON_WITHIN = 0.5
TERM_FOR = 2.0
PAUSE = 0.05


def ask(pid: int, kind: str) -> None:
    """A signal is lost before the child's exec, and may be while an app boots. But each TERM cuts a sleep short."""
    _wait_while(pid, lambda proc: proc.forked)
    if kind == "guarded":  # or else it could be in a job by the time that a TERM reaches it
        _wait_while(pid, lambda proc: proc.age < GUARD_LOADS_WITHIN and not proc.catches(signal.SIGWINCH))
    if kind == "daemon" or not (child := read_process(pid)):
        send(pid, signal.SIGTERM)
        return
    has_heard, told = _tell_worker(child), {pid}
    while (child := read_process(pid)) and not (has_heard and kind != "guarded" and child.in_loop):
        has_heard = has_heard or (child.in_loop and _tell_worker(child))
        _wait_while(pid, lambda _: True, at_most=PASSED_ON_WITHIN)
        # Horizon passes nothing on while its Redis is away, and a script that wraps PHP may never.
        latest = read_process(pid)
        is_silent = bool(latest and not child.in_loop and not latest.runs)  # one that waits for a core may yet act
        for proc in _others(child.group) if latest else []:
            is_wrapped = proc.parent == pid and is_silent and proc.pid not in told
            if proc.is_worker and (is_wrapped or proc.catches(signal.SIGWINCH)):
                _tell_worker(proc)
                told.add(proc.pid)


def _tell_worker(proc: Proc) -> bool:
    """Whether it has surely heard. Only the guard catches WINCH."""
    if proc.catches(signal.SIGWINCH):
        with contextlib.suppress(OSError):
            Path(os.environ["QUEUE_WORKERS_RECORDS"], f"{proc.pid}.stop").touch()
        send(proc.pid, signal.SIGWINCH)
        return True
    send(proc.pid, signal.SIGTERM)
    return proc.in_loop


def _wait_while(pid: int, holds: Callable[[Proc], bool], at_most: float = math.inf) -> None:
    deadline = time.monotonic() + at_most
    while (proc := read_process(pid)) and holds(proc) and time.monotonic() < deadline:
        time.sleep(PAUSE)


def _others(group: int) -> list[Proc]:
    return [proc for proc in process_groups().get(group, []) if proc.pid not in (group, os.getpid())]


def wait_for_workers(group: int) -> None:
    """Horizon's master, or a script that wraps PHP, may leave before workers that still have jobs."""
    while workers := [proc for proc in _others(group) if proc.is_worker]:
        for worker in workers:
            _tell_worker(worker)
        for worker in workers:
            _wait_while(worker.pid, lambda proc: proc.is_worker)


def sweep(group: int) -> None:
    """The processes of jobs have the guard's mark, and stay: the watchdog knows which of those must end."""
    wait_for_workers(group)
    deadline, told = time.monotonic() + TERM_FOR, set[int]()
    while left := {proc.pid for proc in _others(group) if not mark_of(proc.pid) and proc.uid() == os.getuid()}:
        is_late = time.monotonic() > deadline
        for pid in left if is_late else left - told:
            send(pid, signal.SIGKILL if is_late else signal.SIGTERM)
        told |= left
        time.sleep(PAUSE)


def adopt(group: int, session: str) -> None:
    """The id may have gone to another group since, which is then in another session. Format 2 wrote none."""
    members = _others(group) if group > 1 and not read_process(group) else []
    if members and session in ("", str(members[0].session)):
        sweep(group)


def main(verb: str, number: str, detail: str = "") -> None:
    verbs = {
        "ask": lambda: ask(int(number), detail),
        "wait": lambda: wait_for_workers(int(number)),
        "sweep": lambda: sweep(int(number)),
        "adopt": lambda: adopt(int(number), detail),
    }
    verbs[verb]()


if __name__ == "__main__":
    main(*sys.argv[1:])
