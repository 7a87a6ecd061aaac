"""All that a rollout knows of a server, and all that it can do to one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from ..model import paths
from ..model.activity import Activity, Process
from ..model.lifecycle import Request


@dataclass
class Snapshot:
    """Supervisor's processes at one moment."""

    now: float
    groups: dict[str, list[Process]]
    activity: Callable[[Process], Activity]
    orphans: dict[str, list[Process]] = field(default_factory=dict)  # by program: jobs that end outside Supervisor

    @cached_property
    def handovers(self) -> dict[str, list[str]]:
        """The handover groups of each group."""
        found: dict[str, list[str]] = {}
        for group in sorted(self.groups):
            if (program := paths.replaced_by(group)) != group:
                found.setdefault(program, []).append(group)
        return found


class ProcessHost(Protocol):
    """No call waits. Those that stop a process take one step, and are repeated until it is down."""

    def start(self, process: Process) -> None: ...

    def stop(self, process: Process) -> None:
        """Stop one of our processes once its job is done."""

    def stop_unmanaged(self, process: Process) -> bool:
        """Likewise for a process that may be hand-written. True once it is down."""

    def is_leaving(self, process: Process) -> bool:
        """Whether a hand-written process may yet end because its worker was asked to leave."""

    def ask(self, process: Process, request: Request) -> None:
        """Signal one of our launchers. Supervisor starts another when it exits."""

    def add(self, group: str) -> None:
        """Load a group from its file."""

    def add_handover(self, group: str) -> None:
        """Load a copy of a program under another name."""

    def remove(self, group: str) -> bool:
        """False if one of its processes is not down."""
