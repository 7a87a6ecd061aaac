"""The deploy hook."""

from __future__ import annotations

from ..plugin_utils import planning, report, selection
from ..plugin_utils.action import Action
from ..plugin_utils.pending import pending
from ..plugin_utils.report import Result

CONSEQUENCE = "No worker was restarted, but any that ends starts in this release: move the link back, or mend it."


class ActionModule(Action):
    def act(self) -> Result:
        own, settings = self.role_settings("queue_restart"), self.settings(with_apps=False)
        survey, subjects, chosen = self.installed(own["apps"], settings)
        deployed = selection.deployed(subjects, named=own["apps"] is not None or bool(settings.only))
        verdict = report.verdict(self.host, planning.findings_of(subjects, survey, [], settings), [], CONSEQUENCE)
        if verdict.get("failed"):
            return verdict
        apps = [planning.restart_change(subject, chosen[subject.app["name"]], survey) for subject in deployed]
        change = planning.change_of(apps, own["wait"])
        todo = pending(change, survey)
        todo.steps += [f"interrupt the scheduler of {app['name']}" for app in apps if app["interrupt"]]
        result = self.carry_out(change, todo)
        held = report.held(name for app in apps for name in app["edits"] if planning.is_held(survey, name))
        return report.joined(verdict, report.told(held), result)
