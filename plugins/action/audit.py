"""Judge the programs that a server already has."""

from __future__ import annotations

from ansible import constants

from ..module_utils.audit_model import AuditRequest, Discovery
from ..module_utils.model import StokerError
from ..plugin_utils import report
from ..plugin_utils.action import INSPECTION, Action
from ..plugin_utils.audit import output, proposal, saving, subjects, vars_text
from ..plugin_utils.audit.verdicts import FAIL, Verdict, ignore_problems, judge
from ..plugin_utils.render import php_script
from ..plugin_utils.report import Result
from ..plugin_utils.settings import refuse


class ActionModule(Action):
    def act(self) -> Result:
        own, settings = self.role_settings("queue_audit"), self.settings(with_apps=False)
        refuse(list(ignore_problems(own["ignore"])))
        self._save_report(own["report"], None)
        request: AuditRequest = {
            "config": own["config"],
            "blank": subjects.blank_app(),
            "script": php_script(*INSPECTION) if settings.inspect else None,
            "time_limit": settings.inspect_timeout,
        }
        host: Discovery = self.call("server_audit", request)
        cases = subjects.cases_of(host, settings.margin)
        verdicts = judge(cases, host["unjudged"], own["ignore"], settings.strict)
        self._save_report(own["report"], verdicts)
        if not verdicts:
            nothing = "Supervisor has no Laravel workers." if host["config"] else "Supervisor is not installed."
            return report.told([f"Nothing to audit: {nothing}"])
        result = report.told([*output.lines(verdicts), f"Verdicts: {output.tally(verdicts)}."])
        if any(verdict.verdict == FAIL for verdict in verdicts):
            result.update(failed=True, msg=f"The audit found errors: {output.tally(verdicts)}. Nothing was changed.")
        apps = proposal.propose(cases, host, settings.margin)
        return report.joined(result, self._offer(vars_text.lines(apps, proposal.remarks(host)), own) if apps else {})

    def _save_report(self, target: str | None, verdicts: list[Verdict] | None) -> None:
        if target:
            hosts = [str(name) for name in self.task_vars["ansible_play_hosts_all"]]
            saving.save_report(target, constants.DEFAULT_LOCAL_TMP, self.host, verdicts, hosts)

    def _offer(self, yaml: list[str], own: dict[str, str | None]) -> Result:
        lines = ["", "To adopt the hand-written programs, run site with these variables:", "", *yaml, ""]
        if not own["vars_file"]:
            return report.told([*lines, "-e queue_audit_vars_file=FILE writes them to a file."])
        try:
            path = saving.save_vars(own["vars_file"], constants.DEFAULT_LOCAL_TMP, self.host, yaml)
        except StokerError as error:
            return report.told(lines, failed=True, msg=str(error))
        return report.told([*lines, f"They are in {path}."])
