"""Render the programs' files on the controller. Nothing changes."""

from __future__ import annotations

from ..plugin_utils.output import report
from ..plugin_utils.output.report import Result
from ..plugin_utils.plan.site import Step
from ..plugin_utils.steps import StepAction


class ActionModule(StepAction):
    def act(self) -> Result:
        site = self.after(Step.RULES)
        told = len(site.plan.notes)
        site.template_programs()
        self.save(site)
        return report.task_result(site.plan.notes[told:])
