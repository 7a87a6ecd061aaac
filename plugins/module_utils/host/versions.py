"""Tell that an app's files have changed, by their sizes and dates alone. The app can write all of them."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

from ..model.following import Version
from ..model.ownership import digest

SETTINGS = (".env", "bootstrap/cache/config.php", "vendor/composer/installed.json", "composer.lock", "artisan")
DOWN = "storage/framework/down"
# Folders at the top of a release. An app writes to the first ones as it runs.
OF_THE_APP = ("storage", "public", "database", "bootstrap/cache", "node_modules")
NOT_LOOKED_AT = (*OF_THE_APP, "vendor", "tests")
MOST_ENTRIES = 200_000

Stamp = tuple[int, int, int] | None


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _stamp(info: os.stat_result | None) -> Stamp:
    """Without the ctime, which a chown or a hard link changes too."""
    return (info.st_ino, info.st_size, info.st_mtime_ns) if info else None


def signs(path: str) -> list[Stamp]:
    """Cheap, and changed by all but an edit of code."""
    folder = _stat(path)
    return [(folder.st_dev, folder.st_ino, 0) if folder else None, *(_stamp(_stat(f"{path}/{n}")) for n in SETTINGS)]


def is_down(release: str) -> bool:
    return os.path.exists(f"{release}/{DOWN}")


def _entries(release: str, without: Collection[str]) -> Iterator[os.DirEntry[str]]:
    """Links are not followed, and hidden folders not entered."""
    folders, skipped = [release], {f"{release}/{name}" for name in without}
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in (entry for entry in entries if entry.path not in skipped):
                if entry.is_dir(follow_symlinks=False) and entry.name[0] != "." and entry.name != "node_modules":
                    folders.append(entry.path)
                yield entry


def _code(release: str, without: Collection[str], part: str = "") -> dict[str, os.stat_result]:
    """The PHP files and the folders, and any file with `part` in its name."""
    found = {}
    for entry in islice(_entries(release, without), MOST_ENTRIES):
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name[0] != "." if is_folder else entry.name.endswith(".php") or (part and part in entry.name):
            with contextlib.suppress(OSError):
                found[entry.path + "/" * is_folder] = entry.stat(follow_symlinks=False)
    return found


def read(release: str) -> Version:
    """A file that is gone has left its date on a folder, and so has a release that was renamed into place."""
    found = _code(release, NOT_LOOKED_AT) | {name: info for name in SETTINGS if (info := _stat(f"{release}/{name}"))}
    stamps = sorted((name, _stamp(info)) for name, info in found.items() if not name.endswith("/"))
    folders = [release] if SETTINGS[1] in found else [release, f"{release}/bootstrap/cache"]
    changed = max((info.st_ctime for info in (*found.values(), *filter(None, map(_stat, folders)))), default=0)
    return {"release": release, "digest": digest(repr(stamps))[:16], "changed": min(changed, time.time())}


def last_write(release: str) -> float:
    """Of any PHP, vendor's too, or of the draft that an upload makes of it."""
    now, found = time.time(), _code(release, OF_THE_APP, ".php.")
    return max((info.st_ctime for name, info in found.items() if name[-1] != "/" and info.st_ctime <= now), default=0)


def last_written(release: str, since: float, most: int) -> list[str]:
    found = _code(release, NOT_LOOKED_AT)
    dated = sorted((info.st_ctime, name) for name, info in found.items() if name[-1] != "/" and info.st_ctime > since)
    return [name for _, name in dated[-most:]]


def moved_at(path: str) -> float:
    """When a link on the way to the release was last made."""
    with contextlib.suppress(OSError):
        links = (step for step in (Path(path), *Path(path).parents) if step.is_symlink())
        return max((link.lstat().st_ctime for link in links), default=0)
    return 0
