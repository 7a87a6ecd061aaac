"""Users, and what they may do to a folder."""

from __future__ import annotations

import grp
import os
import pwd
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from ..model import paths
from .system import run

if TYPE_CHECKING:  # loading these would take a tenth of the time of `queue-workers status`
    from ..model.boot import ClosedFolder
    from ..model.survey import Account, LogFolder

PATIENCE = 5
LOG_MODE = 0o750
READ, WRITE, ENTER = 4, 2, 1


def account(user: str) -> Account | None:
    try:
        entry = pwd.getpwnam(user)
    except KeyError:
        return None
    groups = os.getgrouplist(user, entry.pw_gid)
    return {"uid": entry.pw_uid, "gid": entry.pw_gid, "groups": groups, "home": entry.pw_dir}


def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def rights(who: Account | None, path: Path) -> int:
    """The rwx bits that count for an account. An owner can give itself all of them."""
    info = path.stat()
    if who and info.st_uid == who["uid"]:
        return READ | WRITE | ENTER
    return info.st_mode >> (3 if who and info.st_gid in who["groups"] else 0) & 7


def closed_folder(who: Account, *targets: str) -> ClosedFolder | None:
    """The outermost folder on the way to these that an account cannot enter."""
    for folder in dict.fromkeys(up for target in targets for up in [*reversed(Path(target).parents), Path(target)]):
        if folder.exists() and not rights(who, folder) & ENTER and not _enters(who, folder):
            info = folder.stat()
            return {"path": str(folder), "owner": user_name(info.st_uid), "mode": info.st_mode & 0o777}
    return None


def _enters(who: Account, folder: Path) -> bool:
    """An ACL may allow what the mode does not."""
    return output_as(who, "/bin/sh", "-c", 'cd "$0"', str(folder)) is not None


def output_as(who: Account, *command: str) -> bytes | None:
    """What a quick command prints with that account's rights, unless it fails."""
    try:
        return subprocess.run(
            command,
            env={"PATH": paths.PATH},
            user=who["uid"],
            group=who["gid"],
            extra_groups=who["groups"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None


def log_folder(folder: str, who: Account | None, app_path: str) -> LogFolder:
    if who and who["uid"] == 0:
        who = None
    path, real = Path(folder), Path(os.path.realpath(folder))
    info = path.stat() if path.exists() else None
    made_by_us = bool(info and info.st_uid == 0 and info.st_mode & 0o7777 == LOG_MODE)
    ours = not info or (str(real.parent) == os.path.realpath(paths.LOGS) and not path.is_symlink())
    ready = bool(made_by_us and info and who and info.st_gid == who["gid"])
    parents = [parent for parent in dict.fromkeys([*path.parents, *real.parents]) if parent.exists()]
    writable = [str(place) for place in ([] if ours else [path]) + parents if rights(who, place) & WRITE]
    if path.is_relative_to(app_path):
        writable.append(app_path)
    readable = all(rights(who, parent) & ENTER for parent in parents) and (ours or bool(rights(who, path) & READ))
    return {"writable_at": next(iter(writable), None), "readable": readable, "ours": ours, "ready": ready or not ours}


def create_user(name: str) -> None:
    if not account(name):
        try:
            group = ["--gid", str(grp.getgrnam(name).gr_gid)]
        except KeyError:
            group = ["--user-group"]
        run("useradd", "--system", "--create-home", "--home-dir", f"/home/{name}", "--shell", "/bin/bash", *group, name)
