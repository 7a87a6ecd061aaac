"""The base of the actions that change a server."""

from __future__ import annotations

import os
import pickle
import tempfile
import time
import uuid
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure
from ansible.utils.display import Display

from ..module_utils.model.change import Change, Outcome, RunState, outcome
from ..module_utils.model.errors import StokerError
from .action import Action
from .output import report
from .output.report import Result
from .plan import site
from .plan.peers import Peers
from .plan.plan import Plan
from .plan.site import Inspected
from .server import Call
from .variables import selection

POLL = 15  # seconds that one call waits: far below any SSH or firewall timeout
RECONNECT_FOR = 300
SHOWN_WAITS = 10
MOST_PLANS = 50


class ChangingAction(Action):
    def plan(self) -> Plan:
        """Look at the server, and decide."""
        raise NotImplementedError

    def act(self) -> Result:
        return self.carry_out(self.plan())

    def verdict(self, plan: Plan) -> Result:
        return report.verdict(self.host, plan.findings, plan.notes, plan.consequence)

    def carry_out(self, plan: Plan, reported: bool = False) -> Result:
        """If another run has come in between, the server does nothing, and a new plan is made."""
        for _ in range(MOST_PLANS):
            verdict, todo = self.verdict(plan), plan.pending
            if reported:
                verdict.update(report=[], warnings=[])
            if not plan.change:
                return verdict
            result = outcome(RunState.DONE)
            if not self._task.check_mode and (todo.steps or todo.unverified):
                result = self._apply(plan.change)
            if result["state"] == RunState.DONE:
                steps = [f"would {step}" for step in todo.steps] if self._task.check_mode else todo.steps
                changes = {"changed": bool(todo.steps), "programs_changed": todo.programs}
                diff = {"diff": todo.diffs} if self._task.diff else {}
                return report.joined(verdict, report.applied(self.host, steps, result), changes, diff)
            earlier, plan = plan, self.plan()
            reported &= (plan.findings, plan.notes) == (earlier.findings, earlier.notes)
        raise StokerError(
            "The server changed each time before this run's turn came. Nothing was changed; run it again."
        )

    def _apply(self, change: Change) -> Outcome:
        """The change runs by itself on the server. Short calls follow it, and outlast a lost connection."""
        request = {"run": uuid.uuid4().hex, "change": change, "seconds": POLL, "wait": change["wait"]}
        heard = time.monotonic()
        while True:
            try:
                result: Outcome = self.call(Call.CHANGE, request)
            except AnsibleConnectionFailure:
                if time.monotonic() - heard > RECONNECT_FOR:
                    raise
                self._progress(["the connection was lost; the change goes on, and is looked at again"])
                time.sleep(3)
                continue
            if result["state"] in (RunState.DONE, RunState.OUTDATED):
                return result
            request["change"], heard = None, time.monotonic()
            self._progress([f"waiting: {line}" for line in result["notes"]])

    def _progress(self, lines: list[str]) -> None:
        more = [f"and {len(lines) - SHOWN_WAITS} more"] if len(lines) > SHOWN_WAITS else []
        for line in lines[:SHOWN_WAITS] + more:
            Display().display(f"[{self.host}] {line}", stderr=True)


class SiteAction(ChangingAction):
    """The three tasks of the queue_workers role. What one hands to the next holds secrets, so it goes by file."""

    def inspect(self, validate_only: bool) -> Inspected:
        settings = self.settings()
        chosen = list(self.select(selection.programs_of(settings.apps), settings.only))
        releases, survey = site.releases_to_boot(settings, chosen, validate_only), None
        if settings.inspect or not validate_only:
            apps = site.apps_to_boot(settings, chosen)
            survey = self.survey(settings, apps, releases=releases, thorough=validate_only)
        if survey and any(not survey["apps"][name]["deployed"] for name in releases):
            raise StokerError(f"queue_workers_release is not a release: {settings.release}/artisan does not exist.")
        return Inspected(settings, chosen, survey, validate_only)

    def plan(self) -> Plan:
        return self.inspect(validate_only=False).plan(None, self.peers())

    def peers(self) -> Peers:
        inspections = self.registered("queue_workers_inspection")
        awaited = [host for host in self.task_vars["ansible_play_hosts"] if not inspections.get(host)]
        deployments = {host: each["apps"] for host, each in inspections.items() if "apps" in each}
        return Peers(self.host, deployments, self.task_vars["groups"]["all"], complete=not awaited)

    def hand_on(self, value: object) -> str:
        """Into Ansible's private folder for this run."""
        with tempfile.NamedTemporaryFile(dir=constants.DEFAULT_LOCAL_TMP, prefix="stoker-", delete=False) as file:
            pickle.dump(value, file)
        return os.path.basename(file.name)

    def take(self, argument: str) -> Any:
        file = Path(constants.DEFAULT_LOCAL_TMP, os.path.basename(str(self._task.args.get(argument))))
        if not file.name.startswith("stoker-") or not file.is_file():
            raise StokerError(f"{self._task.action} needs the {argument} of the task before it. Use the role.")
        value = pickle.loads(file.read_bytes())
        file.unlink()
        return value
