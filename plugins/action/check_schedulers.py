"""Find apps whose scheduler would run on several hosts of the play."""

from __future__ import annotations

from ..module_utils.judge.findings import settle
from ..module_utils.judge.schedule import FLEET
from ..plugin_utils import report
from ..plugin_utils.action import Action
from ..plugin_utils.report import Result


class ActionModule(Action):
    def act(self) -> Result:
        settings, own = self.settings(), self.task_vars["queue_workers_plan"]["schedulers"]
        ignored = {app["name"]: app["ignore"] for app in settings.apps if app["name"] in own}
        hosts_by_app: dict[str, list[str]] = {app: [] for app in ignored}
        for host in self.task_vars["ansible_play_hosts_all"]:
            for app in self.task_vars["hostvars"][host].get("queue_workers_plan", {}).get("schedulers", []):
                hosts_by_app.get(app, []).append(host)
        findings = settle(FLEET.judge(hosts_by_app, "", ""), ignored, settings.strict)
        return report.verdict(self.host, findings, [])
