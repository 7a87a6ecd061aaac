"""Check one host. What is wrong with it is returned, not raised, so that it has its place in the fleet's report."""

from __future__ import annotations

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.model.errors import StokerError
from ..module_utils.report import fleet
from ..plugin_utils.action import Action
from ..plugin_utils.output.report import Result
from ..plugin_utils.server import Call


class ActionModule(Action):
    compares_hosts = True

    def act(self) -> Result:
        own = self.role_settings("queue_status")
        try:
            health = self.call(Call.STATUS, self.target(own["apps"]))
        except (StokerError, AnsibleError) as error:
            health = fleet.unchecked(str(error), reachable=not isinstance(error, AnsibleConnectionFailure))
        passes = health["healthy"] or not own["fail"]
        return {"changed": False, "health": health, "summary": fleet.summary(health), "passes": passes}
