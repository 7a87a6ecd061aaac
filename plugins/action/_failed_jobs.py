"""List, retry, forget or prune failed jobs, once for each store."""

from __future__ import annotations

from ..module_utils.plan.failed_jobs import Found, Tally, first_releases, once_each
from ..module_utils.report.failed_jobs import PAST, hints, jobs, listing, shortfalls
from ..plugin_utils.action import Action
from ..plugin_utils.output import report
from ..plugin_utils.output.report import Result
from ..plugin_utils.plan import failed_jobs
from ..plugin_utils.plan.failed_jobs import ROLE, Order, read_order
from ..plugin_utils.server import Call


class ActionModule(Action):
    compares_hosts = True

    def act(self) -> Result:
        order, searches = read_order(self.role_settings(ROLE)), self.registered(f"{ROLE}_search")
        seen = [found for search in searches.values() for found in search.get("found", [])]
        stores = once_each(seen)
        failed_jobs.check(order, stores, self._task.check_mode)
        own = [found for found in stores if found["host"] == self.host]
        result = self._act_on(order, own, first_releases(seen))
        result["report"] += hints(stores) if own else []
        return {**result, "matched": {found["app"]: found["count"] for found in own}}

    def _act_on(self, order: Order, own: list[Found], releases: dict[str, str]) -> Result:
        if order.action == "list":
            return report.task_result([line for found in own for line in listing(found, releases, f"{ROLE}_")])
        busy = [found for found in own if found["count"]]
        if self._task.check_mode or not busy:
            verb = f"would {order.action}" if self._task.check_mode else PAST[order.action]
            return report.task_result(
                [f"{found['app']}: {verb} {jobs(found['count'])}" for found in own], changed=bool(busy)
            )
        return self._change(order, busy)

    def _change(self, order: Order, stores: list[Found]) -> Result:
        tallies: dict[str, Tally] = self.call(Call.CHANGE_FAILED_JOBS, order.action, stores, order.timeout)
        lines = [f"{app}: {PAST[order.action]} {jobs(tally['done'])}" for app, tally in tallies.items()]
        short = [
            line
            for app, tally in tallies.items()
            for line in shortfalls(app, order.action, tally, order.timeout, f"{ROLE}_")
        ]
        result = report.task_result(lines + short, changed=any(tally["done"] for tally in tallies.values()))
        return {**result, "failed": True, "msg": short[0]} if short else result
