"""Before a drain, ask its host what it serves, and then other hosts until all of that is served. Nothing changes."""

from __future__ import annotations

from ansible.errors import AnsibleError

from ..module_utils.model.errors import StokerError
from ..module_utils.plan.selection import Target
from ..module_utils.plan.unserved import Unserved
from ..plugin_utils.action import APPS_VARIABLE
from ..plugin_utils.draining import DrainingAction
from ..plugin_utils.output.report import Result
from ..plugin_utils.server import Call


class ActionModule(DrainingAction):
    _VALID_ARGS = frozenset({"other"})

    def act(self) -> Result:
        if other := self._task.args.get("other"):
            self._ask(str(other), self.unserved())
            return {"changed": False}
        unserved = Unserved(self.call(Call.SERVING, self.target(self.role_settings("queue_control")["apps"])))
        self.save(unserved)
        return {"changed": False, "others": self._others() if unserved.open else []}

    def _ask(self, other: str, unserved: Unserved) -> None:
        """The task is delegated to that host."""
        target: Target = {"apps": unserved.open}
        try:
            unserved.hear(self.call(Call.SERVING, target) if unserved.open else {})
        except (StokerError, AnsibleError):
            unserved.silent.append(other)
        self.save(unserved)

    def _others(self) -> list[str]:
        """Also those outside --limit, but not those that are drained together with this one."""
        given = self.task_vars
        return [
            str(host)
            for host in given["groups"]["all"]
            if host not in given["ansible_play_batch"]
            and (host in given["ansible_play_hosts_all"] or APPS_VARIABLE in given["hostvars"][host])
        ]
