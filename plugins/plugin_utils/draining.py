"""The base of the queue_control role's steps, which hand on what a drain leaves with no host."""

from __future__ import annotations

import json
from pathlib import Path

from ansible import constants

from ..module_utils.model.ownership import digest
from ..module_utils.plan.unserved import Unserved
from .changing import ChangingAction


class DrainingAction(ChangingAction):
    @property
    def _file(self) -> Path:
        """One item of a loop cannot rely on the result of the one before it."""
        return Path(constants.DEFAULT_LOCAL_TMP, f"stoker-{digest(self.host)}.unserved")

    def save(self, unserved: Unserved) -> None:
        self._file.write_text(json.dumps(vars(unserved)))

    def unserved(self) -> Unserved:
        return Unserved(**json.loads(self._file.read_text())) if self._file.exists() else Unserved({})
