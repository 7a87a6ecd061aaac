"""The health of one host, as a text that fits a screen. What is most telling is the last to be left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..model.activity import NOT_WANTED, ProcessState
from ..model.attempt import TROUBLES
from ..model.finding import block, finding_of
from .fleet import STATES, process_notes, queue_row, task_row
from .table import duration, release_name, table

APPS = ("APP", "HEALTH", "RELEASE", "WORKERS SEEN", "APP BOOTED")
PROCESSES = ("PROCESS", "STATE", "PID", "CPU", "MEMORY", "UPTIME", "RELEASE", "JOB")
QUEUES = ("APP", "QUEUE", "SIZE", "OLDEST", "FAILED", "NOTES")
TASKS = ("APP", "TASK", "LAST RUN (UTC)", "RESULT", "NEXT DUE (UTC)")
LEAST_LINES = 3  # of a part: its header, a row, and what is left out
Row = Mapping[str, Any]


class Part(NamedTuple):
    header: Sequence[str]  # none: the rows are lines
    rows: list[Sequence[object]]
    kinds: list[str]  # what each row counts as when it is left out
    weight: int = 1

    def lines(self, room: int) -> list[str]:
        kept = len(self.rows) if self.height <= room else room - 1 - bool(self.header)
        shown = table(self.header, self.rows[:kept]) if self.header else [str(row[0]) for row in self.rows[:kept]]
        left = ", ".join(f"{count} {kind}" for kind, count in Counter(self.kinds[kept:]).most_common())
        return shown + [f"... and {left}; --all shows them."] * bool(left)

    @property
    def height(self) -> int:
        return len(self.rows) + bool(self.header)


def screen(apps: Sequence[Row], rows: int | None) -> list[str]:
    """Each app is an AppHealth with its evidence and CPU. With `rows` None, nothing is left out."""
    parts = [part for part in (each(apps) for each in (_apps, _processes, _queues, _tasks, _findings)) if part.rows]
    # A gap follows each part, and the last is for the next prompt.
    rooms = [part.height for part in parts] if rows is None else _shares(parts, rows - len(parts))
    return [line for part, room in zip(parts, rooms, strict=True) for line in ["", *part.lines(room)]][1:]


def _shares(parts: list[Part], room: int) -> list[int]:
    """Each line goes to the part that has least for its weight."""
    rooms = [min(LEAST_LINES, part.height) for part in parts]
    while sum(rooms) < room and (short := [index for index, part in enumerate(parts) if rooms[index] < part.height]):
        rooms[min(short, key=lambda index: rooms[index] / parts[index].weight)] += 1
    return rooms


def _apps(apps: Sequence[Row]) -> Part:
    ordered = sorted(apps, key=lambda app: app["healthy"])
    kinds = ["healthy" if app["healthy"] else "UNHEALTHY" for app in ordered]
    rows: list[Sequence[object]] = [
        [app["name"], kind, _folder(app["release"]), *map(_ago, app["evidence"].values())]
        for app, kind in zip(ordered, kinds, strict=True)
    ]
    return Part(APPS, rows, kinds)


def _processes(apps: Sequence[Row]) -> Part:
    every = [row for app in apps for row in app["processes"]]
    ordered = sorted((row for row in every if row["state"] != ProcessState.SPARE), key=_interest)
    kinds = [STATES.get(row["state"], row["state"]) for row in ordered]
    rows: list[Sequence[object]] = [
        [
            *(row["name"], kind, row["pid"], None if row["cpu_percent"] is None else f"{row['cpu_percent']}%"),
            row["memory_bytes"] and f"{row['memory_bytes'] >> 20} MB",
            *(duration(row["uptime_seconds"]), _folder(row["release"]), process_notes(row)),
        ]
        for row, kind in zip(ordered, kinds, strict=True)
    ]
    spares = Counter(row["program"] for row in every if row["state"] == ProcessState.SPARE)
    rows += [[program, f"spares: {count}", *[None] * 5, ""] for program, count in spares.items()]
    return Part(PROCESSES, rows, kinds + ["with spares"] * len(spares), weight=2)


def _interest(row: Row) -> tuple[bool, bool, bool]:
    is_held = row["state"] in NOT_WANTED.values()
    is_well = (is_held or row["state"] == ProcessState.RUNNING) and not (row["flapping"] or row["old_release"])
    return is_well, not row["jobs"], not is_held


def _queues(apps: Sequence[Row]) -> Part:
    every = [(app["name"], queue) for app in apps for queue in app["queues"]]
    every.sort(key=lambda each: (each[1]["size"] is not None, -(each[1]["oldest_seconds"] or 0)))
    kinds = ["empty" if queue["size"] == 0 else "with jobs" if queue["size"] else "unread" for _, queue in every]
    return Part(QUEUES, [[name, *queue_row(queue)] for name, queue in every], kinds)


def _tasks(apps: Sequence[Row]) -> Part:
    every = [(app["name"], task) for app in apps for task in app["tasks"]]
    every.sort(key=lambda each: (each[1]["outcome"] not in TROUBLES, not each[1]["running"]))
    kinds = [str(task["outcome"] or "not run yet") for _, task in every]
    return Part(TASKS, [[name, *task_row(task)] for name, task in every], kinds)


def _findings(apps: Sequence[Row]) -> Part:
    lines = block(dict.fromkeys(finding_of(each) for app in apps for each in app["findings"]))
    return Part((), [[line] for line in lines], ["more lines"] * len(lines), weight=2)


def _folder(release: str | None) -> str | None:
    return release and release_name(release)


def _ago(seconds: int | None) -> str:
    return "never" if seconds is None else f"{duration(seconds)} ago"
