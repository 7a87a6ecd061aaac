"""An app's job history: one SQLite file that only root can read. The watchdog's historian is its only writer."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from pathlib import Path
from typing import Any

from ..model import paths
from ..model.attempt import FIELDS, TROUBLES, Attempt
from ..model.tallies import Tallies

PATIENCE = 30  # seconds for which a search waits for a write
WRITERS_PATIENCE = 0.3  # and a write for a search, as other apps wait meanwhile
RESERVED_FOR_ROUTINE = 4000  # one row for so many bytes of the size, which is about a twentieth
# Attempts are in the order of their arrival. When the file is full, the oldest of the first table go first.
ROUTINE, TROUBLE = "routine", "trouble"
COLUMNS = ", ".join(f'"{name}"' for name in FIELDS)
SETTINGS = "pragma journal_mode = truncate; pragma synchronous = normal; pragma cache_size = -1000;"
SCHEMA = f"""
    pragma auto_vacuum = incremental;
    begin;
    create table if not exists {ROUTINE} ({COLUMNS});
    create table if not exists {TROUBLE} ({COLUMNS});
    create table if not exists dropped (name primary key, count, until);
    create table if not exists tallies (kind, key, value, unique (kind, key));
    create table if not exists progress (spool, offset);
    commit;
"""


class JobHistory:
    def __init__(self, app: str) -> None:
        path = paths.history_file(app)
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        Path(path).touch(0o600)
        self.database = sqlite3.connect(path, timeout=WRITERS_PATIENCE)
        is_new = not self.database.execute("select count(*) from sqlite_master").fetchone()[0]
        self.database.executescript(SETTINGS + SCHEMA * is_new)  # so that a full disk does not keep it from being read

    def tallies(self, kind: str) -> dict[str, Any]:
        rows = self.database.execute("select key, value from tallies where kind = ? order by rowid", (kind,))
        try:
            return {key: json.loads(value) for key, value in rows}
        except (ValueError, TypeError) as error:
            raise sqlite3.DatabaseError(error) from None

    def progress(self) -> tuple[str, int]:
        """The spool that was last read, and how far."""
        spool, offset = self.database.execute("select spool, offset from progress").fetchone() or ("", 0)
        return spool, offset

    def save(self, attempts: list[Attempt], tallies: Tallies, progress: tuple[str, int], max_size: int) -> None:
        """All or nothing, so that no attempt is counted twice."""
        with self.database as database:
            for table in (ROUTINE, TROUBLE) if max_size else ():
                rows = [tuple(each.values()) for each in attempts if table_of(each["outcome"]) == table]
                database.executemany(f"insert into {table} values ({', '.join('?' * len(FIELDS))})", rows)
            for kind, own in tallies.kinds.items():
                database.executemany(
                    "delete from tallies where kind = ? and key = ?", [(kind, key) for key in own.unsaved]
                )
                changed = [(kind, key, json.dumps(own.rows[key])) for key in own.unsaved if key in own.rows]
                database.executemany("insert into tallies values (?, ?, ?)", changed)
            database.execute("replace into progress (rowid, spool, offset) values (1, ?, ?)", progress)
            self._fit(max_size)
        for own in tallies.kinds.values():
            own.unsaved.clear()
        if self._bytes("freelist_count") and self._bytes("page_count") > max_size:
            self.database.executescript("pragma incremental_vacuum")

    def _fit(self, max_size: int) -> None:
        """A twentieth is kept free for SQLite's journal."""
        for table, reserved in ((ROUTINE, max_size // RESERVED_FOR_ROUTINE), (TROUBLE, 0), (ROUTINE, 0)):
            unreserved = f"{table} where rowid <= (select max(rowid) from {table}) - {reserved}"
            while (excess := self._bytes("page_count") - self._bytes("freelist_count") - max_size * 19 // 20) > 0:
                oldest = f"select rowid as id, time, count from {unreserved} order by rowid limit {excess // 500 + 50}"
                query = f"select max(id), sum(count), max(time) from ({oldest})"
                last, count, until = self.database.execute(query).fetchone()
                if last is None:
                    break
                self.database.execute(f"delete from {table} where rowid <= ?", (last,))
                self.database.execute(
                    "insert into dropped values (?, ?, ?) "
                    "on conflict (name) do update set count = count + excluded.count, until = excluded.until",
                    (table, count, until),
                )

    def _bytes(self, pages: str) -> int:
        count, size = (self.database.execute(f"pragma {name}").fetchone()[0] for name in (pages, "page_size"))
        return int(count * size)


def table_of(outcome: str) -> str:
    return TROUBLE if outcome in TROUBLES else ROUTINE


def set_aside(app: str) -> None:
    """A damaged file. Only the latest is kept."""
    path = paths.history_file(app)
    Path(f"{path}-journal").unlink(missing_ok=True)
    with contextlib.suppress(FileNotFoundError):
        os.replace(path, f"{path}.damaged")
