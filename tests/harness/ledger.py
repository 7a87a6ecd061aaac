"""What the fixture app's jobs have recorded."""

import json
from dataclasses import dataclass

# The ways in which a job can spend its time: the methods of tests/host/app/app/Support/Work.php.
WORK = ("sleep", "select", "socket", "fork", "interruptible")


@dataclass(frozen=True)
class Entry:
    """One line. `event` is start, end, throw, interrupted, child-start or child-end. The soak has more."""

    event: str
    id: str
    pid: int
    user: str
    release: str
    time: float


class Ledger(list[Entry]):
    """The entries, oldest first."""

    @classmethod
    def parse(cls, text: str) -> Ledger:
        """Read JSON lines, leaving out a last one that is still being written."""
        return cls(Entry(**json.loads(line)) for line in text.split("\n")[:-1])

    def ids(self, event: str) -> list[str]:
        """The jobs that recorded `event`, once for each time."""
        return [entry.id for entry in self if entry.event == event]

    def events(self, job: str) -> list[str]:
        """What one job recorded: ["start", "end"] if it ran exactly once."""
        return [entry.event for entry in self if entry.id == job]
