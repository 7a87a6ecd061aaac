"""Install Supervisor and its drop-in."""

from __future__ import annotations

from ..plugin_utils import planning, report
from ..plugin_utils.action import Action
from ..plugin_utils.pending import pending
from ..plugin_utils.report import Result


class ActionModule(Action):
    def act(self) -> Result:
        settings = self.settings(with_apps=False)
        survey = self.survey(settings, script=None)
        findings = planning.findings_of([], survey, [], settings)
        if (
            survey["supported"] and survey["services"]["supervisor"]["active"]
        ):  # other people's files matter only to a start
            findings = [finding for finding in findings if finding.id != "supervisor-config"]
        if findings:
            return report.verdict(self.host, findings, [])
        change = planning.service_change()
        return self.carry_out(change, pending(change, survey))
