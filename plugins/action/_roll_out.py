"""Write the files, replace the workers and verify them. The server does that as one change, which it can undo."""

from __future__ import annotations

from ..filter.validate_timeouts import validate_timeouts
from ..module_utils.model.errors import StokerError
from ..module_utils.plan.plan import Plan
from ..plugin_utils.output.report import Result
from ..plugin_utils.plan.site import Step
from ..plugin_utils.steps import StepAction


class ActionModule(StepAction):
    def act(self) -> Result:
        site = self.after(Step.PROGRAMS)
        if site.apps and site.survey and "supervisor" not in site.survey["packages"] and not site.done.steps:
            raise StokerError("Supervisor is not installed. Keep queue_workers_supervisor out of --skip-tags.")
        return self.carry_out(self._take_the_steps_again, told=site.plan)

    def _take_the_steps_again(self) -> Plan:
        self.progress(["the server has changed since it was inspected; the filter and the rules check it again"])
        site = self.inspect(validate_only=False)
        site.note_ordering(validate_timeouts(site.timeouts(), margin=site.settings.margin, findings=True))
        site.check_rules(self.peers(site))
        if not site.plan.refused:
            site.template_programs()
        return site.plan
