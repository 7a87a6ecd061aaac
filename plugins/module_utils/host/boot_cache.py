"""The folder of an app's compiled PHP. The guard's BootCache fills it as the app's user, and root reads none of it."""

from __future__ import annotations

import contextlib
import os
import shutil

from ..model import paths

MODE = 0o700  # it holds the cached config


def prepare(app: str, uid: int, gid: int) -> None:
    """What another account could have written is thrown away. An app boots without the folder too."""
    folder = paths.boot_cache(app)
    with contextlib.suppress(OSError):
        if not is_private(app, uid):
            remove(app)
            os.makedirs(paths.BOOT_CACHES, mode=0o755, exist_ok=True)
            os.mkdir(folder, MODE)
            os.chown(folder, uid, gid)


def is_private(app: str, uid: int) -> bool:
    with contextlib.suppress(OSError):
        info = os.lstat(paths.boot_cache(app))
        return (info.st_uid, info.st_mode & 0o777) == (uid, MODE)
    return False


def is_lost(app: str) -> bool:
    """Anything in /var/cache may be deleted. No boot uses a folder that has been opened to others."""
    with contextlib.suppress(OSError):
        return os.lstat(paths.boot_cache(app)).st_mode & 0o777 != MODE
    return True


def remove(app: str) -> None:
    """Root takes it first, as what cannot be deleted must not be used."""
    folder = paths.boot_cache(app)
    with contextlib.suppress(OSError, RecursionError):
        os.chown(folder, os.geteuid(), -1, follow_symlinks=False)
        os.chmod(folder, MODE)
        shutil.rmtree(folder, ignore_errors=True)
