"""Read the variables, inspect the server and boot its apps. Nothing changes."""

from __future__ import annotations

from ..module_utils.rules.fleet_rules import deployment
from ..plugin_utils.output.report import Result
from ..plugin_utils.steps import StepAction


class ActionModule(StepAction):
    _VALID_ARGS = frozenset({"validate_only"})

    def act(self) -> Result:
        site = self.inspect(bool(self._task.args.get("validate_only")))
        self.save(site)
        return {
            "changed": False,
            "timeouts": site.timeouts(),
            "margin": site.settings.margin,
            "apps": {resolved.app["name"]: deployment(resolved) for resolved in site.apps},
        }
