"""What the scheduler runs for an app, and the lines in which a run tells of itself.

Each run has a record in the app's folder, `ID.tick` or `ID.task`. The app writes it, so nothing in it is trusted.
"""

from __future__ import annotations

import json
import time
from typing import NamedTuple, TypedDict, cast, get_type_hints

from . import paths
from .enums import TextEnum
from .file import File
from .ownership import marker
from .record import checked

MINUTE, DAY = 60, 1440  # in seconds, and in minutes
OWNER = "queue-workers:"  # how the owner of a mutex that a tick has taken begins
INTERRUPT = "interrupt"  # a file whose new text ends the repeats of sub-minute tasks
SHUTDOWN_LIMIT = 20 * 60  # seconds for which a machine waits for tasks. systemd forces a reboot after 30 minutes.
MOST_LINES = 4000


class Command(NamedTuple):
    """A command of artisan. It is due in the minutes of the local day that leave `offset` when divided by `every`."""

    name: str
    arguments: list[str]
    every: int = 1
    offset: int = 0

    def next_after(self, minute: float) -> int:
        local = time.localtime(minute)
        wait = (self.offset - 60 * local.tm_hour - local.tm_min - 1) % self.every + 1
        return minute_of(minute) + MINUTE * wait


SCHEDULE_RUN = Command("schedule:run", [])


class RunKind(TextEnum):
    """The suffix of a record."""

    TICK = "tick"  # a schedule:run
    TASK = "task"


class TickKind(TextEnum):
    MINUTE = "minute"  # all that is due
    REPEATS = "repeats"  # the sub-minute tasks, for the rest of a minute in which the release has changed
    SWEEP = "sweep"  # no task; it only frees the mutexes of dead runs


class Say(TextEnum):
    START = "start"  # key, name, time, release. A tick has its TickKind as key, and its minute as time.
    EXIT = "exit"  # status, exception, message
    ABSENT = "absent"  # nothing ran after all
    JOINED = "joined"  # the guard has the tick in hand, and will tell of each task's turn
    TASK = "task"  # one of the schedule: key, name, due; time, if it was due in a minute that had no tick
    LOADED = "loaded"  # those were all
    REACHED = "reached"  # key: it is this task's turn
    MUTEX = "mutex"  # key; holder, if it is taken
    REPEAT = "repeat"  # key, time of its last turn, started: a tick of the new release is to go on with it
    DONE = "done"


class Line(TypedDict):
    say: Say
    key: str
    name: str
    time: float
    release: str
    status: int
    exception: str
    message: str
    due: bool
    holder: str
    started: bool


FIELDS = get_type_hints(Line)
ABSENT = {name: kind() for name, kind in FIELDS.items() if name != "say"}


class Run(NamedTuple):
    """A record, as it was read."""

    id: str
    kind: RunKind
    lines: list[Line]  # the first is the start
    written: float
    is_locked: bool  # a process of it lives

    def said(self, what: Say) -> list[Line]:
        return [line for line in self.lines if line["say"] == what]

    @property
    def ran_nothing(self) -> bool:
        """Of a tick that is over: it certainly failed before any task had its turn."""
        return bool(self.said(Say.JOINED) and self.said(Say.EXIT)) and not (
            self.said(Say.REACHED) or self.said(Say.DONE)
        )

    @property
    def is_over(self) -> bool:
        """What a task that has ended leaves running is no part of it."""
        return not self.is_locked or bool(self.said(Say.EXIT) or self.said(Say.ABSENT))


def parse_lines(data: bytes) -> list[Line]:
    texts = [text for text in data.split(b"\n", 2 * MOST_LINES) if text]
    return [cast(Line, line) for text in texts if (line := checked(text, FIELDS, ABSENT, 4096))]


def minute_of(moment: float) -> int:
    return int(moment // MINUTE * MINUTE)


def commands_file(app: str, commands: list[Command]) -> File:
    """It follows the release's own schedule, so a server must be able to write it alone."""
    path = paths.commands_file(app)
    lines = [f"# {marker(path, app)}", *(json.dumps(command._asdict()) for command in commands)]
    return {"path": path, "text": "\n".join(lines) + "\n", "mode": 0o644, "owner": "root"}


def parse_commands(text: str) -> list[Command]:
    return [Command(**json.loads(line)) for line in text.splitlines() if line.startswith("{")]
