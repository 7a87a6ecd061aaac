"""What the watchdog has killed or been told of in the last day, for each app."""

from __future__ import annotations

import time
from collections.abc import Iterable

from ..model.record import Incident
from . import saved_state
from .saved_state import Topic

KEPT = 24 * 3600
MOST = 50


def read(app: str) -> list[Incident]:
    found: list[Incident] = saved_state.load(app, Topic.INCIDENTS) or []
    return [incident for incident in found if incident["time"] > time.time() - KEPT]


def add(app: str, new: Iterable[Incident]) -> None:
    """A repeat only raises the count."""
    kept = {_key(incident): incident for incident in read(app)}
    for incident in new:
        earlier = kept.pop(_key(incident), None)
        kept[_key(incident)] = {**incident, "count": 1 + (earlier["count"] if earlier else 0)}
    saved_state.save(app, Topic.INCIDENTS, list(kept.values())[-MOST:], on_disk=True)


def _key(incident: Incident) -> tuple[object, ...]:
    return incident["kind"], incident["process"], incident["supervisor"], incident["job"], incident["limit"]
