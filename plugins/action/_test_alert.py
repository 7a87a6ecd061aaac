"""Have the server send a test message to the alert URL."""

from __future__ import annotations

from ..module_utils.plan import selection
from ..plugin_utils.action import Action
from ..plugin_utils.output.report import Result, task_result
from ..plugin_utils.server import Call


class ActionModule(Action):
    def act(self) -> Result:
        settings = self.settings()
        chosen = self.select(selection.programs_of(settings.apps), settings.only)
        apps = [app["name"] for app in settings.apps if app["state"] == "present" and app["name"] in chosen]
        if not apps:
            return task_result(["no test message was sent, as this run has no app here"])
        if self._task.check_mode:
            return task_result(["would send a test message"])
        sent = "sent a test message, and the receiver answered HTTP {}; see that it shows where you expect it"
        return task_result([sent.format(status) for status in self.call(Call.TEST_ALERT, apps)])
