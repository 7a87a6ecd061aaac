"""Hand edits of program files, known by a digest of each key as a run has written it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from ..model import paths
from ..model.ownership import digest
from . import files, saved_state
from .saved_state import Topic

_KEY = re.compile(r"^(\w+)[ \t]*[=:][ \t]*(.*(?:\n[ \t]+\S.*)*)", re.M)


@lru_cache(maxsize=1024)
def _digests(text: str) -> dict[str, str]:
    return {key: digest(value.strip())[:8] for key, value in _KEY.findall(text)}


def _keys(path: str) -> dict[str, str]:
    return _digests(files.text_of(path) or "")


def note_written(app: str, groups: Iterable[str]) -> None:
    """These are all of the app's, and their files were written whole."""
    noted = {path: keys for path in map(paths.program_file, groups) if (keys := _keys(path))}
    saved_state.save(app, Topic.PROGRAM_KEYS, noted, on_disk=True)


def note_updated(app: str, written: Collection[str], keys: Collection[str]) -> None:
    """Only these keys were written in those files, so an edit of another stays one. A file may be new, or removed."""
    noted = saved_state.load(app, Topic.PROGRAM_KEYS) or {}
    for path in filter(paths.program_of, written if noted else ()):
        old, now = noted.pop(path, None), _keys(path)
        if now:
            noted[path] = old | {key: value for key, value in now.items() if key in keys} if old else now
    if noted:
        saved_state.save(app, Topic.PROGRAM_KEYS, noted, on_disk=True)


def of(app: str) -> dict[str, list[str]]:
    """By file, the keys that differ; none if it is gone."""
    found = {}
    for path, noted in (saved_state.load(app, Topic.PROGRAM_KEYS) or {}).items():
        if (now := _keys(path)) != noted and not os.path.exists(paths.set_aside_file(str(paths.program_of(path)))):
            found[path] = sorted(key for key in {*now, *noted} if now and now.get(key) != noted.get(key))
    return found
