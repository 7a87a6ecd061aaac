"""Whether there is room on a file system."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

LEAST_BYTES, LEAST_FILES = 256 << 10, 16


def is_full(path: str) -> bool:
    """For others than root. A file system that tells no size, or is read-only, is not."""
    try:
        room = os.statvfs(path)
    except OSError:
        return False
    lacks_bytes = room.f_blocks > 0 and room.f_bavail * room.f_frsize < LEAST_BYTES
    return not room.f_flag & os.ST_RDONLY and (lacks_bytes or (room.f_files > 0 and room.f_favail < LEAST_FILES))


def full_disks(places: Iterable[str]) -> list[str]:
    """The mount points of those places that are full."""
    full = (Path(os.path.realpath(place)) for place in places if is_full(place))
    return sorted({str(next(filter(os.path.ismount, (place, *place.parents)), place)) for place in full})
