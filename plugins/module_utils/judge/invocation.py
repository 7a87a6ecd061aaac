"""Recognise an artisan queue command in a hand-written command line."""

from __future__ import annotations

import posixpath
import shlex
from typing import NamedTuple

QUEUE_COMMANDS = ("queue:work", "queue:listen", "horizon", "horizon:work")
SHELLS = ("sh", "bash", "dash")


class Invocation(NamedTuple):
    app: str
    command: str
    arguments: list[str]


def invocation(command: str, directory: str | None) -> Invocation | None:
    try:
        words = shlex.split(command)
    except ValueError:
        return None
    for index, word in enumerate(words[:-1]):
        name = posixpath.basename(word)
        if name == "cd":
            directory = posixpath.join(directory or "/", words[index + 1].rstrip(";"))
        if name in SHELLS and words[index + 1].endswith("c") and words[index + 2 :]:
            return invocation(words[index + 2], directory)
        if name == "artisan" and words[index + 1] in QUEUE_COMMANDS:
            app = posixpath.normpath(posixpath.dirname(posixpath.join(directory or "/", word)))
            return Invocation(app, words[index + 1], words[index + 2 :])
    return None
