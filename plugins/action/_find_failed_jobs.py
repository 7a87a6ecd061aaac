"""Find the failed jobs that a run is about, and which store they are in."""

from __future__ import annotations

from ..plugin_utils.action import Action
from ..plugin_utils.output.report import Result
from ..plugin_utils.plan.failed_jobs import ROLE, read_order
from ..plugin_utils.server import Call
from ..plugin_utils.variables.settings import refuse


class ActionModule(Action):
    compares_hosts = True

    def act(self) -> Result:
        order = read_order(self.role_settings(ROLE))
        given = self.variables(f"{ROLE}_{key}" for key in ("class", "since") if order.action != "list")
        refuse(
            [
                f"{name} is empty, and would widen the {order.action} to other jobs. Give it a value, or leave it out."
                for name, value in given.items()
                if isinstance(value, str) and not value.strip()
            ]
        )
        limit = order.limit * (order.action == "list")
        stores = self.call(Call.FIND_FAILED_JOBS, self.target(order.apps), order.filter, limit, order.timeout)
        return {"changed": False, "found": [{**found, "host": self.host} for found in stores]}
