"""How many processes `processes: auto` stands for. It reads only totals, so each run gives the same answer."""

from __future__ import annotations

from .programs import Program, Subject

IO_PER_CORE = 4
RESERVED_SHARE = 4  # a quarter of the cores, and by default of the memory, is kept for everything else


def memory_reserve(total: int, declared: int | None) -> int:
    return total // RESERVED_SHARE if declared is None else declared


def memory_needed(programs: list[Program]) -> int:
    return sum(lane.processes * lane.memory for program in programs for lane in program.lanes)


def size(subjects: list[Subject], cores: int, memory: int) -> None:
    """Share the cores among the automatic workers of each workload, then shrink all alike to fit `memory` MB."""
    automatic: dict[str, list[Program]] = {"io": [], "cpu": []}
    fixed = []
    for program in (program for subject in subjects for program in subject.programs):
        if program.worker and program.worker["processes"] == "auto":
            automatic[program.worker["workload"]].append(program)
        else:
            fixed.append(program)
    places = {"io": cores * IO_PER_CORE, "cpu": cores - max(1, cores // RESERVED_SHARE)}
    wishes = [(program, places[kind] // len(group)) for kind, group in automatic.items() for program in group]
    wished = sum(max(1, count) * program.lanes[0].memory for program, count in wishes)
    free = max(0, memory - memory_needed(fixed))
    for program, count in wishes:
        program.processes = program.lanes[0].processes = max(1, count * min(free, wished) // wished)
