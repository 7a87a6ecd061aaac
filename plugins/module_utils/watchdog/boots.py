"""Boot apps in the background, so that one that hangs delays no check of another."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial

from ..model.survey import AppFacts
from . import pacing
from .duties import do
from .pacing import LastBoot, Signs

PATIENCE = 3  # seconds for which a round waits for the boots that it has started


class Boots:
    def __init__(self, boot: Callable[[str], AppFacts]) -> None:
        self.boot = boot
        self.last: dict[str, LastBoot] = {}
        self.running: dict[str, threading.Thread] = {}
        self.wanted: dict[str, float] = {}  # since when an app has been due, with no answer that holds
        self.cost = 0.0  # of one app, in the processor's seconds
        self.cpu_before, self.count = 0.0, 0  # since none ran

    def renew(self, signs: Mapping[str, Signs], unhealthy: Collection[str]) -> None:
        """Start those that are due. `signs` has every app."""
        now, started = time.monotonic(), []
        self._collect()
        for name in self.last.keys() - signs.keys():
            self.last.pop(name)
        self.wanted = {name: since for name, since in self.wanted.items() if name in signs}
        for name, own in signs.items():
            last = self.last.get(name)
            if last and last.signs.settings == own.settings and name not in self.running:
                self.wanted.pop(name, None)
            if name not in self.running and pacing.is_due(last, own, now, self.cost * len(signs), name in unhealthy):
                started.append(self._start(name, own, now))
        for thread in started:
            thread.join(max(0, now + PATIENCE - time.monotonic()))
        self._collect()

    def answer(self, name: str, signs: Signs) -> LastBoot | None:
        """The last, unless the app has changed since."""
        last = self.last.get(name)
        return last if last and last.signs.settings == signs.settings else None

    def awaited_for(self, name: str, signs: Signs) -> float:
        is_there = name not in self.running and self.answer(name, signs)
        return time.monotonic() - self.wanted[name] if name in self.wanted and not is_there else 0

    def _start(self, name: str, signs: Signs, now: float) -> threading.Thread:
        def work() -> None:
            self.last[name] = LastBoot(self.boot(name), now, signs)

        if not self.running:
            self.cpu_before, self.count = _children_cpu(), 0
        self.count += 1
        self.wanted.setdefault(name, now)
        thread = self.running[name] = threading.Thread(target=partial(do, work), daemon=True)
        thread.start()
        return thread

    def _collect(self) -> None:
        if self.running:
            self.running = {name: thread for name, thread in self.running.items() if thread.is_alive()}
            self.cost = self.cost if self.running else (_children_cpu() - self.cpu_before) / self.count


def _children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system
