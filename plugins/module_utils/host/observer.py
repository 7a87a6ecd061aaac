"""What goes on under Supervisor's processes at one moment, from /proc and the guard's records."""

from __future__ import annotations

from collections.abc import Collection
from itertools import pairwise

from ..model.activity import Activity, LiveWorker, Process, no_activity
from ..model.launcher import LauncherOptions, launcher_options
from ..model.lifecycle import AT_WORK, SlotState
from ..model.record import Record, overdue
from .procs import Proc, process_groups, uptime
from .records import RecordFolder, belongs_to

LAUNCHER_HELPERS = ("launch", "flock", "sleep", "grep", "rm", "python3")
RECENT = 30


class Observer:
    def __init__(self) -> None:
        self.tree, self.now = process_groups(), uptime()
        self.procs = {proc.pid: proc for members in self.tree.values() for proc in members}
        self._records: dict[str, dict[int, Record]] = {}

    def launcher(self, process: Process) -> LauncherOptions | None:
        leader = self.procs.get(process["pid"])
        return launcher_options(leader.words) if leader else None

    def activity(self, process: Process) -> Activity:
        options, members = self.launcher(process), self.tree.get(process["pid"], [])
        if not options:
            return no_activity(self.now)
        leader, folder = self.procs[process["pid"]], RecordFolder(options.app or "")
        records = {pid: each for pid, each in self.records(options.app).items() if each["launcher"] == leader.pid}
        live = {p.pid: records[p.pid] for p in members if p.pid in records and belongs_to(records[p.pid], p, self.now)}
        main = _main(leader, members, live)
        workers = [] if options.daemon else _workers(leader, main, members, live)
        # The launcher stays in the release in which it started the worker, wherever a job goes.
        known = [record["release"] for record in live.values() if record["release"]]
        release = known[0] if known else leader.directory() if main else None
        return {
            "now": self.now,
            "slot": folder.slot_state(leader.pid) or _slot_state_of_format_2(leader, members, main),
            "pid": main.pid if main else None,
            "uptime": main.age if main else None,
            "in_loop": bool(main and main.in_loop),
            "memory": sum(proc.memory for proc in members if proc is not leader) if main else None,
            "release": release,
            "workers": [_described(proc, live.get(proc.pid), release, folder) for proc in workers],
            "booting_supervisors": [
                _supervisor_of(proc) for proc in members if "horizon:supervisor" in proc.words and not proc.in_loop
            ],
            "ended": [
                record for pid, record in records.items() if pid not in live and self.now - record["since"] < RECENT
            ],
        }

    def records(self, app: str | None) -> dict[int, Record]:
        if app and app not in self._records:
            self._records[app] = RecordFolder(app).records()
        return self._records.get(app or "", {})

    def orphans(self, app: str, launchers: Collection[int]) -> dict[int, Record]:
        """Workers that finish a job outside Supervisor, after a crash of supervisord or of their launcher."""
        return {
            pid: record
            for pid, record in self.records(app).items()
            if record["launcher"] not in launchers
            and record["state"] in AT_WORK
            and not overdue(record, self.now)
            and (proc := self.procs.get(pid))
            and proc.group == record["launcher"]
            and belongs_to(record, proc, self.now)
        }


def _slot_state_of_format_2(leader: Proc, members: list[Proc], main: Proc | None) -> SlotState | None:
    """Its launchers, which run until their app's next change, wrote down no state."""
    waits = {"flock 9": SlotState.WAITING_FOR_SLOT, "sleep infinity": SlotState.STANDING_BY}
    children = (f"{proc.name} {' '.join(proc.words[1:2])}" for proc in members if proc.parent == leader.pid)
    return SlotState.RUNNING if main else next(filter(None, map(waits.get, children)), None)


def _main(leader: Proc, members: list[Proc], live: Collection[int]) -> Proc | None:
    """The worker or Horizon master that a launcher runs, perhaps through a script that wraps PHP."""
    child = next((proc for proc in members if proc.parent == leader.pid and proc.name not in LAUNCHER_HELPERS), None)
    if child and not child.is_worker:
        wrapped = (proc for proc in members if proc.parent == child.pid and (proc.is_worker or proc.pid in live))
        return next(wrapped, child)
    return child


def _workers(leader: Proc, main: Proc | None, members: list[Proc], live: Collection[int]) -> list[Proc]:
    if "queue:work" in leader.words:
        return [proc for proc in members if proc is main or proc.pid in live or (not main and proc.is_worker)]
    return [proc for proc in members if proc.pid in live or ("horizon:work" in proc.words and not proc.forked)]


def _described(proc: Proc, record: Record | None, release: str | None, folder: RecordFolder) -> LiveWorker:
    return {
        "pid": proc.pid,
        "supervisor": record["supervisor"] if record else _supervisor_of(proc),
        "age": proc.age,
        "in_loop": proc.in_loop,
        "runs": proc.runs,
        "leaving": bool(record and record["job"]) and folder.was_asked_to_leave(proc.pid),
        "release": (record and record["release"]) or release,
        "record": record,
    }


def _supervisor_of(proc: Proc) -> str:
    """Horizon calls a supervisor MASTER:NAME on the command line."""
    for before, word in pairwise(proc.words):
        if before == "horizon:supervisor" or word.startswith("--supervisor="):
            return word.partition(":")[2]
    return ""
