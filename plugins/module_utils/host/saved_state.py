"""What the watchdog and the checks save of an app, as JSON. Only root can read or write these files.

The latest is under /run, where a write is cheap and there is room when the disk is full. What must outlast a reboot is
also on disk.
"""

from __future__ import annotations

import contextlib
import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, TypedDict

from ..model import paths
from ..model.delivery import Undelivered
from ..model.enums import TextEnum
from ..model.following import Verdict
from ..model.record import Incident
from ..model.shape import fits
from ..model.timetable import Timetable
from . import files


class Topic(TextEnum):
    INCIDENTS = "incidents"
    FIGURES = "figures"  # of format 2, until they are in the job history
    MEASURED = "measured"
    ALERTS = "alerts"
    UNDELIVERED = "undelivered"
    JOB_CLASSES = "job-classes"
    WAITING = "waiting"
    PROGRAM_KEYS = "program-keys"
    RECORDS_FULL = "records-full"
    TIMETABLE = "timetable"
    VERDICT = "verdict"
    NOTICES = "notices"
    REMINDED = "reminded"
    SILENCE = "silence"
    HEALTH = "health"


class _Alerts(TypedDict, total=False):
    seen: dict[str, list[float]]
    told: list[str]


class _Measured(TypedDict, total=False):
    jobs: list[dict[str, Any]]
    attempts: dict[str, list[Any]]
    troubled: list[dict[str, Any]]
    counters: dict[str, Any]
    history: dict[str, Any]


class _JobClasses(TypedDict):
    settings: str
    hash: Any
    routes: Any


class _Health(TypedDict):
    health: dict  # type: ignore[type-arg]  # checking each row would take longer than `status` may
    signs: str
    looked: float
    booted: float | None


# As much as the files of every release have in common.
SHAPES: dict[Topic, Any] = {
    Topic.INCIDENTS: list[Incident],
    Topic.FIGURES: dict,
    Topic.MEASURED: _Measured,
    Topic.ALERTS: _Alerts,
    Topic.JOB_CLASSES: _JobClasses,
    Topic.WAITING: dict[str, dict[str, Any]],
    Topic.UNDELIVERED: dict[str, Undelivered],
    Topic.PROGRAM_KEYS: dict[str, dict[str, str]],
    Topic.RECORDS_FULL: float,
    Topic.TIMETABLE: Timetable,
    Topic.VERDICT: Verdict,
    Topic.NOTICES: list[str],
    Topic.REMINDED: list[float],
    Topic.SILENCE: dict[str, float],
    Topic.HEALTH: _Health,
}


def _paths(app: str, topic: Topic) -> tuple[str, str]:
    return f"{paths.RUN}/{app}.{topic}", f"{paths.SAVED_STATE}/{app}.{topic}"


def _read(path: str, topic: Topic) -> Any:
    """None if it is missing or damaged."""
    try:
        value = json.loads(files.text_of(path) or "")
    except (OSError, ValueError, RecursionError):
        return None
    return value if fits(value, SHAPES.get(topic, dict | list)) else None


def load(app: str, topic: Topic) -> Any:
    return next((value for path in _paths(app, topic) if (value := _read(path, topic)) is not None), None)


def is_of_this_boot(app: str, topic: Topic) -> bool:
    return os.path.exists(_paths(app, topic)[0])


def damaged(app: str) -> list[str]:
    found = []
    for topic in Topic:
        for path in filter(os.path.exists, _paths(app, topic)):
            with contextlib.suppress(OSError):
                info = os.stat(path)
                found += [path] * _is_damaged(path, topic, (info.st_ino, info.st_ctime_ns, info.st_size))
    return found


@lru_cache(maxsize=1024)
def _is_damaged(path: str, topic: Topic, _version: object) -> bool:
    return _read(path, topic) is None and os.path.isfile(path)


def load_or_empty(app: str, topic: Topic) -> dict[str, Any]:
    """For what may begin anew if its file is damaged."""
    try:
        return dict(load(app, topic) or {})
    except (ValueError, TypeError):
        return {}


def save(app: str, topic: Topic, value: object, on_disk: bool = False) -> None:
    """With no room, it is not saved. Nor does what comes late outlast the removal of its app."""
    text = json.dumps(value, separators=(",", ":"))
    for path in _paths(app, topic)[: 1 + on_disk]:
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            files.write({"path": path, "text": text, "mode": 0o600, "owner": "root"})
    if _removal(app).exists() and not os.path.exists(paths.manifest_file(app)):
        discard(app, topic)


def discard(app: str, topic: Topic) -> None:
    files.put(dict.fromkeys(_paths(app, topic)))


def _removal(app: str) -> Path:
    return Path(paths.RUN, f"{app}.removed")


def remove(app: str) -> None:
    with contextlib.suppress(OSError):
        _removal(app).touch()
    files.put(dict.fromkeys([paths.manifest_copy(app), *(path for topic in Topic for path in _paths(app, topic))]))
