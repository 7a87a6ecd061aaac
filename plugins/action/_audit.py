"""Check the programs that a server already has."""

from __future__ import annotations

from typing import Any

from ansible import constants

from ..module_utils.model.audit import AuditRequest, Discovery
from ..module_utils.model.errors import StokerError
from ..module_utils.rules.checks import ignore_problem, normal_ignore
from ..module_utils.rules.register import unknown_ids
from ..plugin_utils.action import Action
from ..plugin_utils.audit import output, proposal, saving, vars_text
from ..plugin_utils.audit.programs import audited_programs, blank_app
from ..plugin_utils.audit.verdicts import Grade, Verdict, check_programs
from ..plugin_utils.output import report
from ..plugin_utils.output.report import Result
from ..plugin_utils.plan.render import php_script
from ..plugin_utils.plan.runtime import INSPECTION
from ..plugin_utils.server import Call
from ..plugin_utils.variables.settings import Settings, refuse


class ActionModule(Action):
    def act(self) -> Result:
        own, settings = self.role_settings("queue_audit"), self.settings(with_apps=False)
        own["ignore"] = list(map(normal_ignore, own["ignore"]))
        refuse([f"queue_audit_ignore {problem}" for problem in map(ignore_problem, own["ignore"]) if problem])
        unknown = [f"queue_audit_{each.what} {each.fix}" for each in unknown_ids(own["ignore"])]
        return report.joined(self._audit(own, settings), {"warnings": unknown})

    def _audit(self, own: dict[str, Any], settings: Settings) -> Result:
        self._save_report(own["report"], None)
        request: AuditRequest = {
            "config": own["config"],
            "blank": blank_app(),
            "script": php_script(*INSPECTION) if settings.inspect else None,
            "time_limit": settings.inspect_timeout,
        }
        host: Discovery = self.call(Call.AUDIT, request)
        programs = audited_programs(host, settings.margin)
        verdicts = check_programs(programs, host["unparsed"], own["ignore"], settings.strict)
        self._save_report(own["report"], verdicts)
        if not verdicts:
            nothing = "Supervisor has no Laravel workers." if host["config"] else "Supervisor is not installed."
            elsewhere = "No systemd unit, crontab or schedule runs a worker."
            return report.task_result([f"Nothing to audit: {nothing}", elsewhere], verdicts={})
        result = report.task_result([*output.lines(verdicts), f"Verdicts: {output.tally(verdicts)}."])
        result["verdicts"] = {each.name: each.verdict for each in verdicts}
        if any(verdict.verdict == Grade.FAIL for verdict in verdicts):
            result.update(failed=True, msg=f"The audit found errors: {output.tally(verdicts)}. Nothing was changed.")
        apps = proposal.propose(programs, host, settings.margin)
        return report.joined(result, self._offer(vars_text.lines(apps, proposal.remarks(host)), own) if apps else {})

    def _save_report(self, target: str | None, verdicts: list[Verdict] | None) -> None:
        if target:
            hosts = [str(name) for name in self.task_vars["ansible_play_hosts_all"]]
            saving.save_report(target, constants.DEFAULT_LOCAL_TMP, self.host, verdicts, hosts)

    def _offer(self, yaml: list[str], own: dict[str, str | None]) -> Result:
        lines = ["", "To take over the hand-written workers, run site with these variables:", "", *yaml, ""]
        if not own["vars_file"]:
            return report.task_result([*lines, "-e queue_audit_vars_file=FILE writes them to a file."])
        try:
            path = saving.save_vars(own["vars_file"], constants.DEFAULT_LOCAL_TMP, self.host, yaml)
        except StokerError as error:
            return report.task_result(lines, failed=True, msg=str(error))
        return report.task_result([*lines, f"They are in {path}."])
