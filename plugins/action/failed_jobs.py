"""List, retry, forget or prune failed jobs, once for each store."""

from __future__ import annotations

from ..plugin_utils import failed_jobs, report
from ..plugin_utils.action import Action
from ..plugin_utils.failed_jobs import PAST, ROLE, SCRIPT, Found, Order, Outcome, jobs
from ..plugin_utils.render import php_script
from ..plugin_utils.report import Result


class ActionModule(Action):
    def act(self) -> Result:
        order, hostvars = Order(**self.role_settings(ROLE)), self.task_vars["hostvars"]
        stores = failed_jobs.once_each(
            [
                found
                for host in self.task_vars["ansible_play_hosts_all"]
                for found in hostvars[host].get(f"{ROLE}_result", {}).get("found", [])
            ]
        )
        failed_jobs.check(order, stores, self._task.check_mode)
        own = [found for found in stores if found["host"] == self.host]
        if order.action == "list":
            return report.told([line for found in own for line in failed_jobs.listing(found)])
        busy = [found for found in own if found["count"]]
        if self._task.check_mode or not busy:
            verb = f"would {order.action}" if self._task.check_mode else PAST[order.action]
            return report.told([f"{found['app']}: {verb} {jobs(found['count'])}" for found in own], changed=bool(busy))
        return self._change(order, busy)

    def _change(self, order: Order, stores: list[Found]) -> Result:
        asked = {"action": order.action, "seconds": order.timeout}
        apps = {found["app"]: {**asked, "filter": found["filter"], "last": found["last"]} for found in stores}
        outcomes: dict[str, Outcome] = self.call("server_failed_jobs", {"script": php_script(*SCRIPT), "apps": apps})
        lines = [f"{app}: {PAST[order.action]} {jobs(outcome['done'])}" for app, outcome in outcomes.items()]
        short = [line for app, outcome in outcomes.items() for line in failed_jobs.shortfalls(app, order, outcome)]
        result = report.told(lines + short, changed=any(outcome["done"] for outcome in outcomes.values()))
        return {**result, "failed": True, "msg": short[0]} if short else result
