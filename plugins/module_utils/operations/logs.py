"""The end of each log of some programs, and what is added to them. It needs no running Supervisor."""

from __future__ import annotations

import contextlib
import resource
from collections.abc import Iterator

from ..host import files, logs, masking
from ..host.log_follower import LogFollower
from ..model import paths
from ..plan.selection import Target
from .installed import choose


def tails(target: Target, lines: int) -> dict[str, list[str]]:
    """By path. A whole app has the logs of its scheduler and of the command too."""
    return {path: logs.tail(path, lines, hidden) for path, hidden in _logs(target)}


class Following:
    def __init__(self, lines: int) -> None:
        """It starts with that many of each log."""
        self.lines, self.is_first = lines, True
        self.followers: dict[str, LogFollower] = {}
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, paths.DESCRIPTORS), most))

    def new_lines(self, target: Target) -> dict[str, list[str]]:
        """By path. A log that begins later is read from its start."""
        found = {}
        for path, hidden in _logs(target):
            with contextlib.suppress(FileNotFoundError):  # in the middle of a rotation
                self.followers[path] = self.followers.get(path) or LogFollower(path, from_start=not self.is_first)
                lines = logs.shown(text, hidden) if (text := self.followers[path].read()) else []
                found[path] = lines[max(0, len(lines) - self.lines) :] if self.is_first else lines
        self.is_first = False
        return {path: lines for path, lines in found.items() if lines}


def _logs(target: Target) -> Iterator[tuple[str, list[str]]]:
    """Each with its app's secrets."""
    manifests = files.manifests()
    for name, programs in choose(target, manifests).items():
        app = manifests[name]["app"]
        own = logs.files_of(app, programs or paths.program_names(app), scheduler=programs is None)
        hidden = masking.secrets(app)
        yield from ((path, hidden) for path in own)
