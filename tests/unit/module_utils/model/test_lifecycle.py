"""CONTRIBUTING.md shows the tables that the code follows."""

import re
from pathlib import Path

from plugins.module_utils.model.lifecycle import SLOT_TRANSITIONS, WORKER_TRANSITIONS, Progress, Request

PAGE = (Path(__file__).parents[4] / "CONTRIBUTING.md").read_text(encoding="utf-8")


def rows(heading):
    table = PAGE.partition(f"\n### {heading}\n")[2].partition("\n#")[0]
    cells = (line.strip("|").split("|") for line in table.splitlines() if line.startswith("| `"))
    return {first.strip(" `"): rest for first, *rest in cells}


def words(cell):
    return re.findall(r"`([\w-]+)`", cell)


def test_the_slots_table():
    shown = {}
    for state, (_, stop, drain, otherwise) in rows("A slot").items():
        others = words(otherwise)
        shown[state] = dict(zip(others[::2], others[1::2], strict=True))
        shown[state] |= {event: to for event, cell in (("stop", stop), ("drain", drain)) for to in words(cell)}
    assert {state: shown[state] for state in shown if state in SLOT_TRANSITIONS} == SLOT_TRANSITIONS
    assert all(f"`{event}`" in PAGE for event in (*Request, *Progress))


def test_the_workers_table():
    shown = {
        state: (set(words(following)), holds.strip(), words(overdue), words(dead))
        for state, (_, following, holds, overdue, dead) in rows("A worker").items()
    }
    assert shown == {
        state: (set(row.next) - {state}, row.holds, *([kind] if kind else [] for kind in (row.overdue, row.dead)))
        for state, row in WORKER_TRANSITIONS.items()
    }
