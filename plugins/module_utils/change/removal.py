"""Remove what a program, an app or the whole collection leaves on a server beside its files."""

from __future__ import annotations

import contextlib
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from ..host import boot_cache, files, logs, packages, saved_state, services
from ..host.config import load
from ..host.records import RecordFolder
from ..host.supervisord import Supervisord
from ..model import paths
from ..model.app import App
from ..model.manifest import Manifest
from ..model.ownership import ownership


def remove_slots(programs: Iterable[str]) -> None:
    for name in programs:
        shutil.rmtree(f"{paths.SLOTS}/{name}", ignore_errors=True)
        Path(paths.set_aside_file(name)).unlink(missing_ok=True)


def remove_remains(app: str, with_logs_of: Manifest | None) -> None:
    RecordFolder(app).destroy()
    boot_cache.remove(app)
    saved_state.remove(app)
    for suffix in ("", "-journal", ".damaged"):
        Path(paths.history_file(app) + suffix).unlink(missing_ok=True)
    if with_logs_of:
        _remove_logs(with_logs_of["app"])


def _remove_logs(app: App) -> None:
    """A folder of the operator's choice may hold other logs, and stays."""
    folder = app["log_dir"]
    if os.path.dirname(folder) == paths.LOGS:
        shutil.rmtree(folder, ignore_errors=True)
        return
    for path in logs.files_of(app, paths.program_names(app), scheduler=True, rotated=True):
        os.unlink(path)


def uninstall() -> list[str]:
    """Remove the shared files, unless an app still needs them. Supervisor goes on, with its packaged unit."""
    if files.provisioned():
        return []
    services.retire([paths.DRAIN_UNIT, *paths.OWN_SERVICES])
    files.put(dict.fromkeys(file["path"] for file in files.everything() if ownership(file["path"], file["text"])[0]))
    services.start([], units_changed=True)
    supervisord = Supervisord(load()) if "supervisor" in packages.installed() else None
    if supervisord and supervisord.answers():
        for name in paths.OWN_SERVICES:
            unload(supervisord, name)
    Path(paths.SOCKET).unlink(missing_ok=True)
    Path(paths.FOLLOWER_TICK).unlink(missing_ok=True)
    for records in Path(paths.RECORDS).glob("*"):  # of an app whose first change was refused
        RecordFolder(records.name).destroy()
    state = (paths.SLOTS, paths.VERDICTS, paths.SAVED_STATE, paths.HISTORIES)
    for folder in (paths.RECORDS, *state, paths.BOOT_CACHES, paths.CODE):
        shutil.rmtree(folder, ignore_errors=True)
    for folder in (paths.MANIFESTS, paths.STATE, paths.SCRIPTS, paths.LIB, paths.LOGS, os.path.dirname(paths.DROP_IN)):
        with contextlib.suppress(OSError):  # not empty
            os.rmdir(folder)
    return [f"kept the copies of adopted files in {paths.ADOPTED}"] if os.path.isdir(paths.ADOPTED) else []


def unload(supervisord: Supervisord, service: str) -> None:
    while own := [process for process in supervisord.processes() if process["group"] == service]:
        supervisord.stop(own[0])
        supervisord.remove(service)
        time.sleep(0.05)
