"""Put the hosts' health together. No server is asked."""

from __future__ import annotations

import json
from datetime import datetime, timezone
from pathlib import Path

from ..module_utils.model.errors import StokerError
from ..module_utils.model.health import HostHealth
from ..module_utils.report import fleet
from ..plugin_utils.action import APPS_VARIABLE, Action
from ..plugin_utils.output import report
from ..plugin_utils.output.report import Result


class ActionModule(Action):
    _requires_connection = False
    compares_hosts = True
    heading = "Status"

    def act(self) -> Result:
        file, hosts = self.role_settings("queue_status")["report"], self._hosts()
        if file:
            _write(Path(file).expanduser(), hosts)
        return report.task_result(fleet.lines(hosts))

    def _hosts(self) -> dict[str, HostHealth]:
        hosts: dict[str, HostHealth] = {}
        for host, result in self.registered("queue_status_result").items():
            if health := result.get("health"):
                hosts[host] = health
            elif host not in self.task_vars["ansible_play_hosts"] and APPS_VARIABLE in self.task_vars["hostvars"][host]:
                hosts[host] = fleet.unchecked("It failed or was unreachable earlier in the play.", reachable=False)
        return {host: each for host, each in hosts.items() if each["apps"] or each["findings"] or not each["healthy"]}


def _write(file: Path, hosts: dict[str, HostHealth]) -> None:
    document = {
        "checked_at": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "healthy": all(health["healthy"] for health in hosts.values()),
        "hosts": hosts,
    }
    try:
        file.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        problem = f"queue_status_report: cannot write {file} ({error.strerror}). Name a file in a writable folder."
        raise StokerError("\n".join([problem, *fleet.lines(hosts)])) from None
