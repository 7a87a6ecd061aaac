"""Plain-text tables."""

from __future__ import annotations

from collections.abc import Sequence

from ..model.text import plain

UNITS = ((86400, "d"), (3600, "h"), (60, "m"), (1, "s"))


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Aligned lines; none without a row. None shows as a dash."""
    cells = [[plain("-" if value is None else str(value)) for value in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells] if rows else []


def duration(seconds: int | None) -> str | None:
    """In the two largest units."""
    if seconds is None:
        return None
    parts: list[str] = []
    for size, unit in UNITS:
        count, seconds = divmod(seconds, size)
        if count or parts or size == 1:
            parts.append(f"{count}{unit}")
    return " ".join(parts[:2])


def release_name(path: str) -> str:
    """42, or 42/api for an app that is one folder of its release."""
    return path.rpartition("/releases/" if "/releases/" in path else "/")[2]
