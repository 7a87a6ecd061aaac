"""What a health check remembers of an app from one look to the next, under /run."""

from __future__ import annotations

import json
import time
from typing import Any

from ..host import saved_state
from ..host.saved_state import Topic
from ..model.ownership import digest
from ..model.survey import AppFacts
from .waiting import add_ages

JOB_FACTS = ("jobs", "routes", "unloadable", "syntax_errors", "load_errors")


class LastLook:
    def __init__(self, app: str, settings: object) -> None:
        """`settings`: what else the job classes may depend on."""
        self.app, self.settings = app, digest(json.dumps(settings, sort_keys=True))
        known = saved_state.load(app, Topic.JOB_CLASSES)
        self.known: dict[str, Any] = (
            known if known and known["settings"] == self.settings else {"hash": "", "routes": []}
        )

    def question(self) -> dict[str, Any]:
        return {"known_code": {"hash": self.known["hash"], "routes": self.known["routes"]}}

    def complete(self, facts: AppFacts) -> None:
        """Add the job classes if the app did not read them again, and the age of each queue's oldest job."""
        boot: Any = facts["boot"]
        code = boot.get("code", {}).get("hash")
        if code and "jobs" in boot:
            found = {key: boot[key] for key in JOB_FACTS}
            saved_state.save(self.app, Topic.JOB_CLASSES, {**found, "hash": code, "settings": self.settings})
        elif code == self.known["hash"]:
            boot.update({key: self.known[key] for key in JOB_FACTS})
        if "queues" in boot or "other_queues" in boot or facts["worker_boots"]:
            earlier = saved_state.load(self.app, Topic.WAITING) or {}
            later = add_ages([facts["boot"], *facts["worker_boots"].values()], earlier, time.time())
            saved_state.save(self.app, Topic.WAITING, later)
