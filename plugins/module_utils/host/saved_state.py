"""What the watchdog and the checks save of an app, as JSON. Only root can read or write these files.

The latest is under /run, where a write is cheap and there is room when the disk is full. What must outlast a reboot is
also on disk.
"""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any

from ..model import paths
from ..model.enums import TextEnum
from . import files


class Topic(TextEnum):
    INCIDENTS = "incidents"
    FIGURES = "figures"  # of format 2, until they are in the job history
    MEASURED = "measured"
    ALERTS = "alerts"
    UNDELIVERED = "undelivered"
    JOB_CLASSES = "job-classes"
    WAITING = "waiting"


def _paths(app: str, topic: Topic) -> tuple[str, str]:
    return f"{paths.RUN}/{app}.{topic}", f"{paths.SAVED_STATE}/{app}.{topic}"


def load(app: str, topic: Topic) -> Any:
    text = next(filter(None, map(files.text_of, _paths(app, topic))), None)
    return json.loads(text) if text else None


def load_or_empty(app: str, topic: Topic) -> dict[str, Any]:
    """For what may begin anew if its file is damaged."""
    try:
        return dict(load(app, topic) or {})
    except (ValueError, TypeError):
        return {}


def save(app: str, topic: Topic, value: object, on_disk: bool = False) -> None:
    """With no room, it is not saved."""
    text = json.dumps(value, separators=(",", ":"))
    for path in _paths(app, topic)[: 1 + on_disk]:
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            files.write({"path": path, "text": text, "mode": 0o600, "owner": "root"})


def discard(app: str, topic: Topic) -> None:
    files.put(dict.fromkeys(_paths(app, topic)))


def remove(app: str) -> None:
    files.put(dict.fromkeys(path for topic in Topic for path in _paths(app, topic)))
