"""What a rollout is to make of one of Supervisor's groups."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..model import paths
from ..model.activity import Process
from ..model.change import Expectation
from ..model.program import DesiredState, Kind, ProgramSpec


def unknown_expectation() -> Expectation:
    return {"supervisors": None, "recycles": False, "handles_signals": True}


@dataclass(frozen=True)
class Goal:
    name: str
    spec: ProgramSpec | None  # None: the collection is to have no such program
    restart: bool = False
    outdated: list[int] | None = None  # the launchers that a restart replaces; None: all
    release: str | None = None  # in which its workers must run
    expectation: Expectation = field(default_factory=unknown_expectation)
    start_limit: float = 90
    unmanaged: list[str] | None = None  # the processes of a hand-written group of this name that are adopted
    restoring: bool = False  # those are put back

    @property
    def runs(self) -> bool:
        return self.restoring or bool(self.spec and self.spec["state"] == DesiredState.RUNNING)

    @property
    def leaves(self) -> bool:
        return not self.spec and not self.restoring

    @property
    def horizon(self) -> bool:
        return bool(self.spec and self.spec["kind"] == Kind.HORIZON)

    @property
    def daemon(self) -> bool:
        return bool(self.spec and self.spec["kind"] == Kind.DAEMON)

    def restarts(self, process: Process) -> bool:
        return self.restart and (self.outdated is None or process["pid"] in self.outdated)

    def is_spare(self, process: Process) -> bool:
        return bool(self.spec and paths.slot_of(process["name"]) >= self.spec["processes"])

    def is_surplus(self, process: Process) -> bool:
        return bool(self.spec and paths.slot_of(process["name"]) >= self.spec["max_processes"])

    @property
    def scales_to_zero(self) -> bool:
        return bool(self.spec and self.spec["scale_to_zero"])

    @property
    def single(self) -> bool:
        """No old process may overlap a new one: it has one worker, may hold a port, or is hand-written."""
        return not self.spec or self.daemon or (self.spec["max_processes"] == 1 and not self.horizon)

    def own(self, processes: list[Process]) -> list[Process]:
        """Without the other members of a hand-written group."""
        if self.unmanaged is None or self.spec:
            return processes
        return [process for process in processes if process["name"] in self.unmanaged]
