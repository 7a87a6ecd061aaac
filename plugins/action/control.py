"""Start, stop or restart programs, or show the end of their logs."""

from __future__ import annotations

from ..plugin_utils import planning, report
from ..plugin_utils.action import Action
from ..plugin_utils.pending import pending
from ..plugin_utils.report import Result
from ..plugin_utils.selection import Selection
from ..plugin_utils.settings import refuse
from ..plugin_utils.table import plain

MOST_LINES = 1000


class ActionModule(Action):
    def act(self) -> Result:
        own, settings = self.role_settings("queue_control"), self.settings(with_apps=False)
        if not 1 <= own["lines"] <= MOST_LINES:
            refuse([f"queue_control_lines must be between 1 and {MOST_LINES}, not {own['lines']}."])
        action = own["action"]
        starts = action in ("start", "restart")  # a broken app can still be stopped, and its logs read
        survey, subjects, chosen = self.installed(own["apps"], settings, **({} if starts else {"script": None}))
        if action == "logs":
            return self._logs(chosen, own["lines"])
        verdict = report.verdict(self.host, planning.findings_of(subjects, survey, [], settings) if starts else [], [])
        if verdict.get("failed"):
            return verdict
        apps = [planning.control_change(action, subject, chosen[subject.app["name"]], survey) for subject in subjects]
        change = planning.change_of(apps, own["wait"])
        held = [name for app in apps for name in app["edits"] if action == "restart" and planning.is_held(survey, name)]
        return report.joined(verdict, report.told(report.held(held)), self.carry_out(change, pending(change, survey)))

    def _logs(self, chosen: Selection, lines: int) -> Result:
        tails: dict[str, list[str]] = self.call("server_logs", {"apps": chosen, "lines": lines}) if chosen else {}
        blocks = [[f"==> {path} <==", *map(plain, tail or ["(empty)"])] for path, tail in tails.items()]
        return report.told([line for block in blocks for line in block] or ["There is no log yet."] * bool(chosen))
