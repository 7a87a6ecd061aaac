"""Take the filter's findings, and refuse if one is an error. Nothing changes."""

from __future__ import annotations

from ..plugin_utils.output.report import Result
from ..plugin_utils.plan.site import Step
from ..plugin_utils.steps import StepAction


class ActionModule(StepAction):
    _VALID_ARGS = frozenset({"findings"})

    def act(self) -> Result:
        site = self.after(Step.INSPECT)
        site.note_ordering(self._task.args["findings"])
        if site.plan.refused:
            site.check_rules(self.peers(site))  # so that one run names all that is wrong
            return self.verdict(site.plan)
        self.save(site)
        return {"changed": False, "findings": [], "programs_changed": []}
