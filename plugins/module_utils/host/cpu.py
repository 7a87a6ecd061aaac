"""How busy each program's processes are."""

from __future__ import annotations

from .procs import process_groups, uptime


class CpuMeter:
    def __init__(self) -> None:
        self.spent: dict[tuple[int, int], float] = {}
        self.time = 0.0
        self.read()

    def read(self) -> dict[int, int]:
        """By pid, the percent of a core that its whole process group has used since the last reading."""
        groups, before, began, self.time = process_groups().values(), self.spent, self.time, uptime()
        self.spent = {(proc.pid, proc.started): proc.cpu for members in groups for proc in members}
        shares: dict[int, int] = {}
        for members in groups:
            used = sum(proc.cpu - before.get((proc.pid, proc.started), 0) for proc in members)
            shares |= dict.fromkeys((proc.pid for proc in members), round(100 * used / max(0.1, self.time - began)))
        return shares
