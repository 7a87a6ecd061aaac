"""What the queue_jobs role is asked for."""

from __future__ import annotations

import time
from typing import Any

from ...module_utils.model.search import Search, criteria
from ...module_utils.plan.jobs import most_shown

ROLE = "queue_jobs"


def read_search(own: dict[str, Any]) -> tuple[Search, int]:
    """With the number of attempts to show, which for one job is all."""
    search: Search = {
        "job": own["class"],
        "queue": own["queue"],
        "outcome": ",".join(own["outcome"] or ()) or None,
        "since": own["since"],
        "uuid": own["uuid"],
    }
    criteria(search, time.time(), f"{ROLE}_")  # only to refuse it early: a duration goes by each server's clock
    return search, most_shown(search, own["limit"], f"{ROLE}_")
