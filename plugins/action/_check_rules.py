"""Add the other rules' findings to the filter's, and refuse on an error. Nothing changes."""

from __future__ import annotations

from ansible.utils.display import Display

from ..plugin_utils.output.report import Result
from ..plugin_utils.plan.site import Step
from ..plugin_utils.steps import StepAction


class ActionModule(StepAction):
    def act(self) -> Result:
        site = self.after(Step.ORDERING)
        site.check_rules(self.peers(site), verbose=Display().verbosity > 0)
        if not site.plan.refused and not site.validate_only:
            self.save(site)
        return self.verdict(site.plan)
