"""Read an app's job history, and change nothing."""

from __future__ import annotations

import contextlib
import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..model import paths
from ..model.attempt import FIELDS, Attempt, AttemptOutcome, parse_attempt
from .job_history import COLUMNS, PATIENCE, ROUTINE, TROUBLE, table_of

MAPPED = 256 << 20  # bytes that are read in place, which takes a third off each pass
# The values that each of some columns may have, or for `time` the one that is the least.
Match = Mapping[str, Sequence[Any]]


class HistoryReader:
    """Each question is one pass over the rows. An index would take a share of the size, and of the writer's time."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def names(self, columns: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The values of some columns of text, each with its column. One may come several times."""
        wanted = list(columns)
        for table in (TROUBLE, ROUTINE) if wanted else ():
            for row in self.database.execute(f"select distinct {', '.join(wanted)} from {table}"):
                yield from zip(wanted, map(str, row), strict=True)

    def counts(self, match: Match, outcomes: Iterable[AttemptOutcome]) -> dict[str, int]:
        found: dict[str, int] = {}
        where, values = _where(match)
        for table, own in _by_table(outcomes).items():
            sums = ", ".join(f"total(count) filter (where outcome = '{outcome}')" for outcome in own)
            row = self.database.execute(f"select {sums} from {table} where {where}", values).fetchone()
            found.update(zip(map(str, own), map(int, row), strict=True))
        return found

    def newest(self, match: Match, outcomes: Iterable[AttemptOutcome], limit: int) -> list[Attempt]:
        """Oldest first. Up to `limit` from each table."""
        found = []
        for table, own in _by_table(outcomes).items():
            where, values = _where({**match, "outcome": own})
            query = f"select {COLUMNS} from {table} where {where} order by rowid desc limit ?"
            found += [_attempt(row) for row in self.database.execute(query, [*values, limit])]
        return sorted(found, key=lambda each: (each["time"], each["attempt"]))

    def dropped(self, outcomes: Iterable[AttemptOutcome]) -> dict[str, tuple[int, float]]:
        """By table: how many attempts went for lack of room, and when the last of them ended."""
        rows = self.database.execute("select name, cast(count as integer), cast(until as real) from dropped")
        return {table: (count, until) for table, count, until in rows if table in _by_table(outcomes)}

    def is_empty(self) -> bool:
        return not any(self.database.execute(f"select 1 from {table}").fetchone() for table in (ROUTINE, TROUBLE))


@contextlib.contextmanager
def reading(app: str) -> Iterator[HistoryReader | None]:
    """One state of the file, or None if nothing has been written yet. The writer waits meanwhile."""
    path = Path(paths.history_file(app))
    if not path.exists():
        yield None
        return
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", PATIENCE, uri=True)) as database:
        database.execute(f"pragma mmap_size = {MAPPED}")
        database.execute("begin")
        is_begun = database.execute("select 1 from sqlite_master where name = 'dropped'").fetchone()
        yield HistoryReader(database) if is_begun else None


def is_damage(error: Exception) -> bool:
    """The subclasses tell of a lock or of the disk, but for text that is no longer text."""
    return type(error) is sqlite3.DatabaseError or str(error).startswith("Could not decode")


def _by_table(outcomes: Iterable[AttemptOutcome]) -> dict[str, list[AttemptOutcome]]:
    tables: dict[str, list[AttemptOutcome]] = {}
    for outcome in outcomes:
        tables.setdefault(table_of(outcome), []).append(outcome)
    return tables


def _where(match: Match) -> tuple[str, list[Any]]:
    terms = [
        "time >= ?" if column == "time" else f"{column} in ({', '.join('?' * len(values))})"
        for column, values in match.items()
    ]
    return " and ".join(terms) or "1", [value for values in match.values() for value in values]


def _attempt(row: Sequence[Any]) -> Attempt:
    line = json.dumps(dict(zip(FIELDS, row, strict=True)), default=list, ensure_ascii=False)
    if not (attempt := parse_attempt(line.encode(), math.inf)):
        raise sqlite3.DatabaseError("a row is not an attempt")
    return attempt
