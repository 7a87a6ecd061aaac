"""Wake the spares of one elastic program, and ask them to leave. Supervisor runs their launchers, which stand by."""

from __future__ import annotations

from collections.abc import Collection
from itertools import islice
from typing import ClassVar
from weakref import WeakSet

from ..host import resources
from ..host.procs import read_process
from ..model import paths
from ..model.lifecycle import Request, SlotState
from ..model.program import ProgramSpec
from .processes import Launchers, Watched
from .scaling import Scaling

MEGABYTE = 1 << 20
WAKE_AGAIN = 1.0
GIVE_UP = 120


class Scaler:
    of_host: ClassVar[WeakSet[Scaler]] = WeakSet()  # they share its memory

    def __init__(self, launchers: Launchers) -> None:
        self.launchers, self.scaling = launchers, Scaling()
        self.woken: dict[int, float] = {}  # the slots whose worker has not polled yet
        self.next_try = 0.0
        self.allowance, self.workers = 0, list[Watched]()  # bytes that each may grow to, and those last seen
        self.of_host.add(self)

    def scale(self, spec: ProgramSpec, workers: list[Watched], now: float) -> None:
        by_slot = {paths.slot_of(each.record["process"]): each for each in workers if each.record["ready"]}
        self._forget_woken(spec, by_slot, now)
        self.allowance, self.workers = (spec["max_memory"] or spec["memory"]) * MEGABYTE, list(by_slot.values())
        wanted = self.scaling.growth([each.record for each in by_slot.values()], len(self.woken), now)
        free = [slot for slot in range(spec["processes"], spec["max_processes"]) if slot not in by_slot]
        if wanted and free and now >= self.next_try:
            self._grow(spec, free, min(wanted, self._room()), len(by_slot), now)
        surplus = len(by_slot) - max(spec["processes"], self.scaling.most_needed(now))
        idle = [
            each
            for slot, each in sorted(by_slot.items(), reverse=True)
            if slot >= spec["processes"] and each.record["idle"]
        ]
        for worker in idle[: max(0, surplus)]:
            self.launchers.ask(worker.proc.group, Request.STOP)

    def _room(self) -> int:
        """How many more workers fit, if every elastic one on the host grows as large as it may."""
        free = resources.spare_memory()
        return (free - sum(each.still_to_take() for each in self.of_host)) // max([self.allowance, *self._sizes()])

    def still_to_take(self) -> int:
        return self.allowance * len(self.woken) + sum(max(0, self.allowance - size) for size in self._sizes())

    def _sizes(self) -> list[int]:
        return [now.memory for each in self.workers if (now := read_process(each.proc.pid))]

    def _grow(self, spec: ProgramSpec, free: list[int], count: int, awake: int, now: float) -> None:
        found = ((slot, self.launchers.of(spec, slot)) for slot in free)
        spares = ((slot, each) for slot, each in found if each and self.launchers.stands_by(each))
        for slot, launcher in islice(spares, max(0, count)):
            self.launchers.ask(launcher.pid, Request.WAKE)
            self.woken[slot] = now
        if self.woken:
            self.scaling.has_grown(awake + len(self.woken), now)
        else:
            self.next_try = now + WAKE_AGAIN

    def _forget_woken(self, spec: ProgramSpec, ready: Collection[int], now: float) -> None:
        for slot, since in list(self.woken.items()):
            if slot in ready or now - since > GIVE_UP:
                del self.woken[slot]
            elif now - since > WAKE_AGAIN:
                launcher = self.launchers.of(spec, slot)
                if launcher and (launcher.runs or self._has_woken(launcher.pid)):  # it may be waiting for a core
                    continue
                del self.woken[slot]  # its worker has come and gone
                if launcher and self.scaling.counted < since:
                    self.scaling.crashed(now)

    def _has_woken(self, launcher: int) -> bool:
        return self.launchers.folder.slot_state(launcher) != SlotState.STANDING_BY
