"""What others leave for the monitor: one-off notices, and until when an app is silenced. Both outlast a reboot."""

from __future__ import annotations

from collections.abc import Callable

from . import files, saved_state
from .saved_state import Topic

MOST_WAITING = 10


def add(app: str, text: str) -> None:
    with files.locked("notices"):
        waiting = [*(saved_state.load(app, Topic.NOTICES) or []), text]
        saved_state.save(app, Topic.NOTICES, waiting[-MOST_WAITING:], on_disk=True)


def hand_over(app: str, take: Callable[[list[str]], None]) -> None:
    """If any wait. They are gone once `take` has returned."""
    if saved_state.load(app, Topic.NOTICES):
        with files.locked("notices"):
            take(saved_state.load(app, Topic.NOTICES) or [])
            saved_state.discard(app, Topic.NOTICES)


def silenced_until(app: str) -> float:
    """It stays when it is past. 0 if there has been no silence."""
    return float(saved_state.load_or_empty(app, Topic.SILENCE).get("until", 0))
