"""Where a command's lines go."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from enum import IntEnum
from typing import Protocol

from ..model.enums import TextEnum
from ..model.text import plain

ROWS_WITH_NO_TERMINAL = 50
COLOURS = {
    31: r"^(error:|Refused:)|(?<=  )(UNHEALTHY|FATAL|BACKOFF|STOPPED|MISSING)(?=  )",
    32: r"(?<=  )healthy(?=  )",
    33: r"^warning:",
}


class Exit(IntEnum):
    HOLDS = 0
    FAILED = 1
    MISTYPED = 2
    INTERRUPTED = 130


class Stream(TextEnum):
    OUT = "out"
    ERR = "err"


class Output(Protocol):
    def write(self, stream: Stream, lines: Iterable[str]) -> None: ...

    def wait(self, seconds: float) -> None:
        """Raises BrokenPipeError once nobody reads."""


class Terminal:
    """This process's own output, be it a terminal or not."""

    def __init__(self) -> None:
        for name in ("stdout", "stderr"):
            if not getattr(sys, name):  # it was closed
                setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115

    def write(self, stream: Stream, lines: Iterable[str]) -> None:
        """Only a report that cannot be written is an error."""
        file = sys.stdout if stream == Stream.OUT else sys.stderr
        shown = list(map(plain, lines))
        if file.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
            shown = list(map(_coloured, shown))
        try:
            file.buffer.write("".join(f"{line}\n" for line in shown).encode(errors="replace"))
            file.buffer.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())  # or Python complains of it as it exits
            if stream == Stream.OUT:
                raise

    def wait(self, seconds: float) -> None:
        wait_unless_closed(sys.stdout.fileno(), seconds)

    def rows(self) -> int:
        return (sys.stdout.isatty() and os.get_terminal_size().lines) or ROWS_WITH_NO_TERMINAL


def wait_unless_closed(descriptor: int, seconds: float) -> None:
    import select

    poll = select.poll()
    poll.register(descriptor, 0)  # an error and a hang-up are always told
    if poll.poll(1000 * seconds):
        raise BrokenPipeError


def _coloured(line: str) -> str:
    for colour, pattern in () if line.startswith("{") else COLOURS.items():
        line = re.sub(pattern, f"\x1b[{colour}m\\g<0>\x1b[0m", line, count=1)
    return line
