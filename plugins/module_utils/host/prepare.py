"""Give each app the folders that its manifest calls for. This also runs before Supervisor, and in the watchdog."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from ..model import paths
from ..model.manifest import Manifest
from ..model.program import Kind, ProgramSpec, groups_of, limits_text
from . import accounts, boot_cache, files, saved_state
from .records import RecordFolder

RECORDS_MODE = 0o700


def prepare_app(manifest: Manifest) -> None:
    """Everything follows from the manifest, so this also undoes what another manifest did."""
    app = manifest["app"]
    files.keep_manifest(app["name"])
    files.put(dict.fromkeys(saved_state.damaged(app["name"])))
    who = accounts.account(app["user"])
    _set_programs_aside(manifest, aside=not who)
    if not who or who["uid"] == 0:
        return
    logs = accounts.log_folder(app["log_dir"], who, app["path"])
    if not logs["ready"] and not logs["writable_at"]:
        _folder(app["log_dir"], 0, who["gid"], accounts.LOG_MODE)
    if os.path.exists(paths.script_file(app["name"])) and not logs["writable_at"]:
        _file(paths.scheduler_log(app), who["uid"], who["gid"])
    boot_cache.prepare(app["name"], who["uid"], who["gid"])
    records = RecordFolder(app["name"])
    records.mount()
    _folder(records.path, who["uid"], who["gid"], RECORDS_MODE)
    for spec in (spec for spec in manifest["programs"].values() if spec["kind"] != Kind.HORIZON):
        _prepare_slots(spec, who["gid"])


def _prepare_slots(spec: ProgramSpec, gid: int) -> None:
    """A lock for each slot, and the numbers by which a launcher knows whether its slot is a spare."""
    folder = f"{paths.SLOTS}/{spec['name']}"
    for number in range(sum(spec["groups"])):
        _file(f"{folder}/{number:02d}", 0, gid)
    files.write({"path": f"{folder}/limits", "text": limits_text(spec), "mode": 0o644, "owner": "root"})


def is_unprepared(manifest: Manifest) -> bool:
    """Whether the app would keep Supervisor from loading its config, or lacks its programs for no reason any more."""
    app, names = manifest["app"], groups_of(manifest["programs"].values())
    if accounts.account(app["user"]):
        return not os.path.isdir(app["log_dir"]) or any(os.path.exists(paths.set_aside_file(name)) for name in names)
    return any(os.path.exists(paths.program_file(name)) for name in names)


def prepare_all() -> None:
    """Whoever calls this holds the lock on the config. One app's trouble does not keep the others waiting."""
    os.umask(0o022)
    for manifest in files.manifests().values():
        try:
            prepare_app(manifest)
        except OSError:
            if not os.path.isdir(manifest["app"]["log_dir"]):
                with contextlib.suppress(OSError):
                    _set_programs_aside(manifest, aside=True)


def prepare_unless_changing() -> None:
    """At a boot, Supervisor waits here for a watchdog that has begun first."""
    with contextlib.suppress(BlockingIOError), files.locked("prepare"), files.locked("config", wait=False):
        prepare_all()


def _set_programs_aside(manifest: Manifest, aside: bool) -> None:
    """Supervisor starts nothing at all while one program names a user who does not exist."""
    for name in groups_of(manifest["programs"].values()):
        path = paths.program_file(name)
        if aside and os.path.exists(path):
            os.replace(path, paths.set_aside_file(name))
        elif not aside and os.path.exists(paths.set_aside_file(name)):
            os.replace(paths.set_aside_file(name), path)


def _folder(path: str, uid: int, gid: int, mode: int) -> None:
    os.makedirs(path, exist_ok=True)
    _own(path, uid, gid)
    if os.stat(path).st_mode & 0o7777 != mode:
        os.chmod(path, mode)


def _file(path: str, uid: int, gid: int) -> None:
    if not os.path.lexists(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        Path(path).touch(0o640)
    _own(path, uid, gid)


def _own(path: str, uid: int, gid: int) -> None:
    info = os.lstat(path)
    if (info.st_uid, info.st_gid) != (uid, gid):
        os.chown(path, uid, gid, follow_symlinks=False)


if __name__ == "__main__":
    prepare_unless_changing()
