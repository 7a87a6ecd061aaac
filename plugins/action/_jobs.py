"""Put the hosts' job histories together. No server is asked."""

from __future__ import annotations

from ..module_utils.plan.jobs import merge
from ..module_utils.report import jobs
from ..module_utils.report.jobs import HostAnswer
from ..plugin_utils.action import APPS_VARIABLE, Action
from ..plugin_utils.output import report
from ..plugin_utils.output.report import Result
from ..plugin_utils.variables.job_search import ROLE, read_search


class ActionModule(Action):
    _requires_connection = False
    compares_hosts = True
    heading = "Jobs"

    def act(self) -> Result:
        (search, limit), hosts = read_search(self.role_settings(ROLE)), self._hosts()
        merged = merge({host: own["answers"] for host, own in hosts.items()}, search, limit)
        lines = jobs.lines(hosts, merged, search)
        return report.task_result(lines, **merged, notes=jobs.notes(hosts), errors=jobs.errors(hosts))

    def _hosts(self) -> dict[str, HostAnswer]:
        hosts: dict[str, HostAnswer] = {}
        for host, result in self.registered(f"{ROLE}_search").items():
            if host in self.task_vars["ansible_play_hosts"]:
                hosts[host] = {"answers": result.get("answers", []), "error": result.get("error")}
            elif any(name in self.task_vars["hostvars"][host] for name in (APPS_VARIABLE, f"{ROLE}_apps")):
                hosts[host] = {"answers": [], "error": "It failed or was unreachable earlier in the play."}
        return hosts
