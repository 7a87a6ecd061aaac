"""Read a log as it grows, through its rotations."""

from __future__ import annotations

import contextlib
import itertools
import os
from typing import BinaryIO

from .logs import MOST_BYTES


class LogFollower:
    def __init__(self, path: str, from_start: bool) -> None:
        """Unless `from_start`, the first read gives only the log's end."""
        self.path, self.file = path, _open(path)
        self.newer: list[BinaryIO] = []  # that have been at the path since, oldest first
        self.begun = b""  # a line that has no end yet
        if not from_start and self.file.seek(max(0, os.fstat(self.file.fileno()).st_size - MOST_BYTES)):
            self.file.readline(MOST_BYTES)

    def read(self) -> str:
        """The next whole lines, within a limit."""
        self.newer = self.newer or self._successors()  # first, so that nothing is added to the file after its end
        if os.fstat(self.file.fileno()).st_size < self.file.tell():  # emptied in place
            self.file.seek(0)
        while not (data := self.file.read(MOST_BYTES)) and self.newer:
            self.file.close()
            self.file = self.newer.pop(0)
        lines, _, self.begun = (self.begun + data).rpartition(b"\n")
        if len(self.begun) > MOST_BYTES:
            lines, self.begun = lines + b"\n" + self.begun, b""
        return lines.decode(errors="replace")

    def _successors(self) -> list[BinaryIO]:
        own, found = os.fstat(self.file.fileno()), list[BinaryIO]()
        with contextlib.suppress(OSError):
            for number in itertools.count():
                path = f"{self.path}.{number}" if number else self.path
                there = os.stat(path)
                if os.path.samestat(there, own) or (number and there.st_mtime_ns < own.st_mtime_ns):
                    break
                found.insert(0, _open(path))
        return found

    def close(self) -> None:
        for file in (self.file, *self.newer):
            file.close()


def _open(path: str) -> BinaryIO:
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0)
