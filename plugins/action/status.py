"""Check one host. What is wrong with it is returned, not raised, so that it has its place in the fleet's report."""

from __future__ import annotations

from typing import cast

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.health.assess import assess
from ..module_utils.health.model import AppHealth, Observation
from ..module_utils.model import StokerError
from ..plugin_utils import fleet
from ..plugin_utils.action import Action
from ..plugin_utils.exporting import HEALTH_SCRIPT
from ..plugin_utils.render import php_script
from ..plugin_utils.report import Result


class ActionModule(Action):
    def act(self) -> Result:
        own = self.role_settings("queue_status")
        try:
            health = fleet.checked(self._apps(own["apps"]))
        except (StokerError, AnsibleError) as error:
            health = fleet.unchecked(str(error), reachable=not isinstance(error, AnsibleConnectionFailure))
        return {
            "changed": False,
            "health": health,
            "summary": fleet.summary(health),
            "passes": health["healthy"] or not own["fail"],
        }

    def _apps(self, own_list: object) -> list[AppHealth]:
        settings = self.settings(with_apps=False)
        script = php_script(*HEALTH_SCRIPT) if settings.inspect else None
        survey, subjects, chosen = self.installed(own_list, settings, script=script, vitals=True)
        seen = cast(Observation, survey)
        return [assess(seen, subject, chosen[subject.app["name"]], settings.strict) for subject in subjects]
