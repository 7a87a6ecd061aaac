"""The deploy hook."""

from __future__ import annotations

from ..module_utils.model.change import Verb
from ..plugin_utils.changing import ChangingAction
from ..plugin_utils.output.report import Result


class ActionModule(ChangingAction):
    def act(self) -> Result:
        return self.control(Verb.DEPLOY, self.role_settings("queue_restart"))
