"""Install Supervisor, with a stop that lets jobs finish."""

from __future__ import annotations

from ..module_utils.model.survey import Survey
from ..module_utils.plan.plan import Plan
from ..module_utils.plan.planning import findings_of
from ..module_utils.rules.host_rules import Host
from ..plugin_utils.output.report import Result
from ..plugin_utils.plan.provisioning import supervisor_change
from ..plugin_utils.plan.site import Step
from ..plugin_utils.steps import StepAction


class ActionModule(StepAction):
    _VALID_ARGS = frozenset({"inspected"})

    def act(self) -> Result:
        if not self._task.args.get("inspected"):
            return self.carry_out(self._inspect_and_plan)
        site, plan = self.after(Step.RULES), Plan()
        if site.apps and site.survey and not _would_start_old_programs(site.survey):
            plan = plan.to_make(supervisor_change(site.survey, site.settings, alone=False), site.survey)
        site.done = plan.pending
        result = self.carry_out(lambda: plan)
        if not result.get("failed"):
            self.save(site)
        return result

    def _inspect_and_plan(self) -> Plan:
        settings = self.settings(with_apps=False)
        survey = self.survey(settings, script=None)
        findings = findings_of([], Host(survey, [], [], 0), [], settings.strict)
        if survey["supported"] and survey["services"]["supervisor"]["active"]:  # others' files matter only to a start
            findings = [finding for finding in findings if finding.id != "supervisor-config"]
        plan = Plan(findings)
        return plan if plan.refused else plan.to_make(supervisor_change(survey, settings, alone=True), survey)


def _would_start_old_programs(survey: Survey) -> bool:
    """Or fail on a file that the run rewrites. The rollout then starts Supervisor, once the files are written."""
    is_stopped = "supervisor" in survey["packages"] and not survey["services"]["supervisor"]["active"]
    return bool(survey["supervisor"]["broken"] or (is_stopped and survey["manifests"]))
