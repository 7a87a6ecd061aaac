"""The base of the actions that change a server."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils.model.change import ALWAYS_AWAITED, Outcome, RunState, Verb, outcome
from ..module_utils.plan.plan import Plan, carried_out, plan_of
from .action import Action
from .output import report
from .output.report import Result
from .plan.runtime import runtime_files
from .server import Call

POLL = 15  # seconds that one call waits: far below any SSH or firewall timeout
RECONNECT_FOR = 300
SHOWN_WAITS = 10


class ChangingAction(Action):
    def verdict(self, plan: Plan) -> Result:
        return report.verdict(self.host, plan.findings, plan.notes, plan.consequence)

    def control(self, verb: Verb, own: dict[str, Any]) -> Result:
        """The server plans it, and begins at once."""
        arguments = (verb, self.target(own["apps"]), own["wait"], runtime_files(), self._task.check_mode)
        return self.carry_out(
            lambda: plan_of(self.call(Call.CONTROL, *arguments)), wait=own["wait"] or verb in ALWAYS_AWAITED
        )

    def carry_out(self, make_plan: Callable[[], Plan], told: Plan | None = None, wait: bool = True) -> Result:
        """`told`: the first plan to try, if earlier tasks have made it, and have shown its findings and notes."""
        plan, result = carried_out(told or make_plan(), partial(self._follow, wait=wait), make_plan)
        verdict, todo = self.verdict(plan), plan.pending
        if told and (plan.findings, plan.notes) == (told.findings, told.notes):
            verdict.update(report=[], warnings=[])
        steps = [f"would {step}" for step in todo.steps] if self._task.check_mode else todo.steps
        changes = {"changed": bool(todo.steps), "programs_changed": todo.programs}
        diff = {"diff": todo.diffs} if self._task.diff else {}
        return report.joined(verdict, report.applied(self.host, steps, result), changes, diff)

    def _follow(self, plan: Plan, wait: bool) -> Outcome:
        """The change runs by itself on the server. Short calls follow it, and outlast a lost connection."""
        change, heard = plan.change, time.monotonic()
        while not self._task.check_mode:
            try:
                result: Outcome = self.call(Call.CHANGE, plan.run, change, POLL, wait)
            except AnsibleConnectionFailure:
                if time.monotonic() - heard > RECONNECT_FOR:
                    raise
                self.progress(["the connection was lost; the change goes on, and is looked at again"])
                time.sleep(3)
                continue
            if result["state"] in (RunState.DONE, RunState.OUTDATED):
                return result
            change, heard = None, time.monotonic()
            self.progress([f"waiting: {line}" for line in result["notes"]])
        return outcome(RunState.DONE)

    def progress(self, lines: list[str]) -> None:
        more = [f"and {len(lines) - SHOWN_WAITS} more"] if len(lines) > SHOWN_WAITS else []
        for line in lines[:SHOWN_WAITS] + more:
            Display().display(f"[{self.host}] {line}", stderr=True)
