"""When the monitor boots an app again. Everything else that it checks is cheap, and is checked each round."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from ..model.health import AppHealth
from ..model.survey import AppFacts

SHORTEST, WHILE_UNHEALTHY, LONGEST = 40, 20, 300
CORE_SHARE = 0.008  # that routine boots may take


class Signs(NamedTuple):
    """What changes, without a boot, when the app would probably answer differently."""

    settings: object  # with others, an earlier answer no longer holds
    troubled: bool


@dataclass
class LastBoot:
    facts: AppFacts
    time: float
    signs: Signs
    next_fault: float = math.inf  # the earliest time at which a queue can pass its max_wait


def is_due(last: LastBoot | None, signs: Signs, now: float, round_cost: float, unhealthy: bool) -> bool:
    """`round_cost`: the processor's seconds that booting every app takes."""
    if not last or last.signs != signs or now >= last.next_fault:
        return True
    affordable = min(LONGEST, round_cost / CORE_SHARE)
    return now - last.time >= (WHILE_UNHEALTHY if unhealthy else max(SHORTEST, affordable))


def next_fault(health: AppHealth, default_wait: int, now: float) -> float:
    """A job cannot wait for too long sooner than the clock allows, also if it is dispatched right now."""
    waits = [(queue["max_wait"], queue["oldest_seconds"] or 0) for queue in health["queues"]] + [(default_wait, 0)]
    left = [limit - age + 1 for limit, age in waits if limit and age <= limit]
    return now + max(WHILE_UNHEALTHY / 2, min(left, default=math.inf))
