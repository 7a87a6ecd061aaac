"""Start, stop or restart programs, or show the end of their logs."""

from __future__ import annotations

from ..module_utils.model.change import Verb
from ..module_utils.plan.plan import Plan
from ..plugin_utils.draining import DrainingAction
from ..plugin_utils.output import report
from ..plugin_utils.output.report import Result
from ..plugin_utils.server import Call
from ..plugin_utils.variables.settings import refuse

MOST_LINES = 1000


class ActionModule(DrainingAction):
    def act(self) -> Result:
        own = self.role_settings("queue_control")
        if not 1 <= own["lines"] <= MOST_LINES:
            refuse([f"queue_control_lines must be between 1 and {MOST_LINES}, not {own['lines']}."])
        if own["action"] == Verb.DRAIN:
            warnings = [f"{self.host}: {line}" for line in self.unserved().warnings()]
            return report.joined(self.control(Verb.DRAIN, own), {"warnings": warnings})
        if own["action"] != "logs":
            return self.control(Verb(own["action"]), own)
        tails: dict[str, list[str]] = self.call(Call.LOGS, self.target(own["apps"]), own["lines"])
        lines = [line for path, tail in tails.items() for line in (f"==> {path} <==", *(tail or ["(empty)"]))]
        return self.verdict(Plan(notes=lines or ["There is no log to show."]))
