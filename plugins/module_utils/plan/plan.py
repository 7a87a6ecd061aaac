"""What one run has decided for one server."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..model.change import Change, Outcome, RunState, outcome
from ..model.errors import StokerError
from ..model.finding import Finding, Severity, finding_of
from ..model.survey import Survey
from .pending import Pending, pending

MOST_PLANS = 50


@dataclass
class Plan:
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    change: Change | None = None  # it holds secrets. None: refused, only validated, or with the server
    pending: Pending = field(default_factory=Pending)
    consequence: str = "Nothing was changed."  # of a refusal
    run: str = field(default_factory=lambda: os.urandom(16).hex())  # by which the change is followed

    @property
    def refused(self) -> bool:
        return any(finding.severity == Severity.ERROR for finding in self.findings)

    @property
    def has_work(self) -> bool:
        return bool(self.pending.steps or self.pending.unverified)

    def to_make(self, change: Change, survey: Survey) -> Plan:
        todo = pending(change, survey)
        paused = [f"{name}-horizon" for name, facts in survey["apps"].items() if facts["boot"].get("horizon_paused")]
        resumed = [
            f"{name} was paused with horizon:pause, and a new Horizon is not: pause it again if you still need that"
            for name in paused
            if name in todo.programs
        ]
        return replace(self, change=change, pending=todo, notes=self.notes + resumed)


def plan_of(data: Mapping[str, Any]) -> Plan:
    """A plan that has been through JSON."""
    return Plan(**{**data, "findings": list(map(finding_of, data["findings"])), "pending": Pending(**data["pending"])})


def carried_out(plan: Plan, make: Callable[[Plan], Outcome], plan_again: Callable[[], Plan]) -> tuple[Plan, Outcome]:
    """The plan that held, and how it ended. If another run has come in between, `make` does nothing."""
    for _ in range(MOST_PLANS):
        result = make(plan) if plan.has_work else outcome(RunState.DONE)
        if result["state"] == RunState.DONE:
            return plan, result
        plan = plan_again()
    raise StokerError("The server changed each time before this run's turn came. Nothing was changed; run it again.")
