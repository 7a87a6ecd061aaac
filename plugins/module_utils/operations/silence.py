"""Hold an app's alerts back for a while."""

from __future__ import annotations

import time

from ..host import notices, saved_state
from ..host.saved_state import Topic
from ..model.errors import StokerError
from .installed import manifest_of

MOST_DAYS = 7


def silence(app: str, seconds: float) -> float:
    """Returns when it ends. It takes the place of an earlier silence, so 0 seconds end that."""
    manifest_of(app)
    if not 0 <= seconds <= MOST_DAYS * 86400:
        raise StokerError(
            f"A silence lasts {MOST_DAYS} days at most. Nothing was changed. "
            "To accept a finding for good, add it to the app's ignore."
        )
    now = time.time()
    if seconds or notices.silenced_until(app) > now:
        saved_state.save(app, Topic.SILENCE, {"until": now + seconds}, on_disk=True)
        if notices.silenced_until(app) != now + seconds:
            raise StokerError("The silence could not be saved. Free some space in /run, and try again.")
    return now + seconds
