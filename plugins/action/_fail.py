"""Fail with a message. From ansible-core 2.19, Ansible's own `fail` is followed by the task's YAML."""

from __future__ import annotations

from ..plugin_utils.action import Action
from ..plugin_utils.output.report import Result, failure


class ActionModule(Action):
    _VALID_ARGS = frozenset({"msg"})

    def act(self) -> Result:
        return failure(str(self._task.args["msg"]))
