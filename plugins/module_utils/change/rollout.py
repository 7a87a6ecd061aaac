"""Bring one program in line with its spec, and verify it.

Each step goes only by what Supervisor runs now, so a rollout also finishes what a killed one began. Supervisor cannot
replace a group while one of its workers is busy. Until it can, a handover group with the new settings fills the free
slots: the launcher lets only one worker hold each slot, so there are never more than `processes`.
"""

from __future__ import annotations

import itertools

from ..model import paths
from ..model.activity import AT_REST, Process, ProcessState
from ..model.enums import TextEnum
from ..model.lifecycle import Request, SlotState
from .goal import Goal
from .host import ProcessHost, Snapshot
from .verifier import Verifier

IDLE_STOP = 1.0  # a worker that takes longer to stop is busy
IDLE_HORIZON_STOP = 3.0
SLOWEST_SIGNAL = 2.0


class Phase(TextEnum):
    DRAIN = "drain"  # the old group stops, to be replaced or removed
    HAND_OVER = "hand over"  # likewise, while a handover group serves the queues
    RESTART = "restart"  # the group stays, and each of its workers is replaced
    VERIFY = "verify"  # the new workers start, and any handover group stops
    STOP = "stop"  # the program is not to run
    DONE = "done"


class Rollout:
    def __init__(self, goal: Goal, stale: bool, host: ProcessHost, snapshot: Snapshot) -> None:
        """`stale`: Supervisor runs the group with other settings than its file has."""
        self.goal, self.host, self.began = goal, host, snapshot.now
        self.verifier = Verifier(goal, host)
        self.handover: str | None = None
        self.asked: set[int] = set()  # to leave, for a restart
        self.busy: list[Process] = []  # still on a job
        self.starting = True  # something but a job is waited for
        self.phase = self._first_phase(stale, snapshot.groups.get(goal.name, []))

    @property
    def done(self) -> bool:
        return self.phase == Phase.DONE

    def waits_only_for_jobs(self, now: float) -> bool:
        grace = SLOWEST_SIGNAL + (IDLE_HORIZON_STOP if self.goal.horizon else IDLE_STOP)
        return self.done or (not self.starting and now - self.began > grace)

    @property
    def finishes_by_itself(self) -> bool:
        """Supervisor does the rest."""
        all_asked = all(process["pid"] in self.asked for process in self.busy)
        return self.done or (self.phase == Phase.RESTART and all_asked)

    def step(self, snapshot: Snapshot, blocked: bool) -> None:
        """`blocked`: programs that are to go still work, and may share a queue with this one."""
        self.busy, self.starting = list(snapshot.orphans.get(self.goal.name, [])), False
        self._retire_handovers(snapshot)
        steps = {
            Phase.DRAIN: self._drain,
            Phase.HAND_OVER: self._hand_over,
            Phase.RESTART: self._restart,
            Phase.VERIFY: self._verify,
            Phase.STOP: self._stop,
        }
        self.phase = steps[self.phase](snapshot, blocked)

    def _first_phase(self, stale: bool, loaded: list[Process]) -> Phase:
        goal = self.goal
        interrupted = not goal.restoring and any(process["state"] == ProcessState.STOPPING for process in loaded)
        as_a_whole = (goal.horizon or goal.daemon) and any(map(goal.restarts, loaded))
        if stale or interrupted or goal.leaves or not loaded or as_a_whole:
            return Phase.DRAIN
        if not goal.runs:
            return Phase.STOP
        for process in goal.own(loaded):
            if process["state"] == ProcessState.BACKOFF:
                self.host.stop(process)  # to cut the wait for its next try short
            elif goal.restarts(process) and process["pid"]:
                self.asked.add(process["pid"])
                self.verifier.disregard(process)
        return Phase.RESTART if self.asked else Phase.VERIFY

    def _drain(self, snapshot: Snapshot, blocked: bool) -> Phase:
        goal, left = self.goal, self._stop_old_group(snapshot)
        if not left:
            return self._replace_group(snapshot, blocked)
        if not goal.spec or not goal.runs or goal.daemon:
            return Phase.DRAIN
        # Horizon needs as long to start as an idle one to stop, so it does not wait to see.
        if goal.horizon or (
            len(left) < min(goal.spec["groups"][0], goal.spec["max_processes"])
            and snapshot.now - self.began >= IDLE_STOP
        ):
            names = (f"{goal.name}{paths.HANDOVER}{number}" for number in itertools.count(1))
            self.handover = next(name for name in names if name not in snapshot.groups)
            self.host.add_handover(self.handover)
            self.starting = True
            return Phase.HAND_OVER
        return Phase.DRAIN

    def _hand_over(self, snapshot: Snapshot, blocked: bool) -> Phase:
        if not self._stop_old_group(snapshot):
            return self._replace_group(snapshot, blocked)
        self._watch(snapshot.groups.get(self.handover or "", []), snapshot, blocked)
        return Phase.HAND_OVER

    def _restart(self, snapshot: Snapshot, blocked: bool) -> Phase:
        loaded = snapshot.groups.get(self.goal.name, [])
        old = [process for process in loaded if process["pid"] in self.asked]
        for process in old:
            self.host.ask(process, Request.STOP)
            if self.verifier.may_still_leave(process, snapshot, snapshot.now - self.began):
                self.busy.append(process)
        if not self.busy and not old:
            return self._verify(snapshot, blocked)
        self._watch([process for process in loaded if process not in old], snapshot, blocked)
        return Phase.RESTART if self.busy or self.starting else Phase.DONE

    def _verify(self, snapshot: Snapshot, blocked: bool) -> Phase:
        if self.goal.name not in snapshot.groups:  # somebody else has removed it
            self.starting = True
            return Phase.DRAIN
        self._fit_numbers(snapshot.groups[self.goal.name], snapshot)
        self._watch(self.goal.own(snapshot.groups[self.goal.name]), snapshot, blocked)
        return Phase.VERIFY if self.busy or self.starting else Phase.DONE

    def _stop(self, snapshot: Snapshot, blocked: bool) -> Phase:
        self.busy += self._stop_all(snapshot.groups.get(self.goal.name, []) if self.goal.spec else [])
        return Phase.STOP if self.busy or self.starting else Phase.DONE

    def _fit_numbers(self, processes: list[Process], snapshot: Snapshot) -> None:
        """An elastic program's numbers change in place: a slot that was a spare wakes, and one too many stands by."""
        for process in processes:
            if self.goal.is_surplus(process) and snapshot.activity(process)["uptime"] is not None:
                self.host.ask(process, Request.STOP)
                self.busy.append(process)
            elif not self.goal.is_spare(process) and snapshot.activity(process)["slot"] == SlotState.STANDING_BY:
                self.host.ask(process, Request.WAKE)

    def _stop_old_group(self, snapshot: Snapshot) -> list[Process]:
        old = self._old_processes(snapshot)
        if self.goal.unmanaged is None:
            left = self._stop_all(old)
        else:
            left = [process for process in old if not self.host.stop_unmanaged(process)]
        self.busy += left
        return left

    def _old_processes(self, snapshot: Snapshot) -> list[Process]:
        loaded = snapshot.groups.get(self.goal.name, [])
        return loaded if self.goal.restoring else self.goal.own(loaded)

    def _replace_group(self, snapshot: Snapshot, blocked: bool) -> Phase:
        goal, loaded = self.goal, snapshot.groups.get(self.goal.name, [])
        if goal.runs and goal.single and (blocked or self.busy):
            return self.phase  # a single worker must not start beside one that it succeeds
        self.starting = True
        shared = len(self._old_processes(snapshot)) < len(loaded)  # a hand-written group with other members
        if loaded and not shared and not self.host.remove(goal.name):
            return self.phase
        if not goal.leaves:
            self.host.add(goal.name)
        self.handover = None
        return Phase.VERIFY if goal.runs else Phase.STOP

    def _retire_handovers(self, snapshot: Snapshot) -> None:
        for group in snapshot.handovers.get(self.goal.name, []):
            if group != self.handover:
                left = self._stop_all(snapshot.groups[group])
                self.busy += left
                self.starting |= not left and not self.host.remove(group)

    def _stop_all(self, processes: list[Process]) -> list[Process]:
        """Returns those that are not down yet."""
        left = [process for process in processes if process["state"] not in AT_REST]
        for process in left:
            self.host.stop(process)
        return left

    def _watch(self, processes: list[Process], snapshot: Snapshot, blocked: bool) -> None:
        leaving = [process for process in processes if self.goal.restoring and self.host.is_leaving(process)]
        self.busy += leaving
        new = [process for process in processes if process not in leaving]
        self.starting |= self.verifier.awaits(new, snapshot, slots_are_taken=bool(self.busy) or blocked)
