"""Read a file that others may be able to write or replace, without waiting on it and within a limit."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING

from .accounts import ENTER, READ, output_as, rights

if TYPE_CHECKING:  # as in accounts.py
    from ..model.survey import Account

MOST_BYTES = 256 * 1024


def read(path: str, most: int = MOST_BYTES) -> str | None:
    """The start of a regular file."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
            info = os.fstat(file.fileno())  # the kernel's own files, which may never end, have no size
            return _text(file.read(min(info.st_size, most))) if stat.S_ISREG(info.st_mode) else None
    except (OSError, ValueError):
        return None


def read_for(who: Account | None, path: str) -> str | None:
    """For text that `who` will see. A path that others could point at a secret is read with that account's rights."""
    if _only_we_can_change(path):
        return read(path)
    if not who or not who["uid"] or not os.path.isfile(path):
        return None
    return _head(who, path)


def read_as(who: Account | None, path: str) -> str | None:
    """Only a file that `who` may read. As a rule the modes tell that, and no process is started."""
    try:
        handle = os.open(path, os.O_PATH)  # it stays this file, wherever the path leads next
    except (OSError, ValueError):
        return None
    try:
        file = Path(f"/proc/self/fd/{handle}")
        if not who or not (text := read(str(file))):
            return None
        folders = Path(os.readlink(file)).parents
        is_open = rights(who, file) & READ and all(rights(who, folder) & ENTER for folder in folders)
        return text if is_open or not who["uid"] else _head(who, path)  # an ACL may allow it
    except OSError:
        return None
    finally:
        os.close(handle)


def _head(who: Account, path: str) -> str | None:
    data = output_as(who, "head", "-c", str(MOST_BYTES), "--", path)
    return None if data is None else _text(data)


def _text(data: bytes) -> str:
    return data.decode(errors="replace").replace("\0", "")


def _only_we_can_change(path: str) -> bool:
    """Every step of the way, and of the way of each link on it."""
    try:
        os.stat(path)  # a loop of links ends here
        for step in (*reversed(Path(path).parents), Path(path)):
            info = step.lstat()
            if info.st_uid not in (0, os.geteuid()):
                return False
            if stat.S_ISLNK(info.st_mode):
                if not _only_we_can_change(os.path.join(step.parent, os.readlink(step))):
                    return False
            elif info.st_mode & 0o022 and not (stat.S_ISDIR(info.st_mode) and info.st_mode & stat.S_ISVTX):
                return False
    except OSError:
        return False
    return True
