"""Carry out a plan."""

from __future__ import annotations

import json
from pathlib import Path

from ..plugin_utils.action import Action
from ..plugin_utils.pending import Pending
from ..plugin_utils.report import Result


class ActionModule(Action):
    def act(self) -> Result:
        file = Path(self._task.args["plan"])
        plan = json.loads(file.read_text())
        file.unlink()
        return self.carry_out(plan["change"], Pending(**plan["pending"]))
