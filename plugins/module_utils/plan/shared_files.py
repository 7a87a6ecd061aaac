"""Bring the files that all apps share up to date."""

from __future__ import annotations

from ..model import paths
from ..model.change import Change
from ..model.file import File, FoundFile
from ..model.ownership import digest
from ..model.survey import Survey


def with_runtime(change: Change, survey: Survey, runtime: list[File] | None, watchdog: bool = True) -> Change:
    """Add the files that differ, and take away those that an earlier release has left. None: keep what is there."""
    form = paths.unit_file if survey["systemd"] else paths.program_file
    needed = [paths.WATCHDOG] * watchdog + change["services"]
    used = {form(name) for name in paths.OWN_SERVICES if name in needed or form(name) in survey["files"]}
    unused = {each(name) for name in paths.OWN_SERVICES for each in (paths.unit_file, paths.program_file)} - used
    wanted = {file["path"]: file for file in runtime or [] if file["path"] not in unused}
    outdated = [file for path, file in wanted.items() if not is_installed(file, survey["files"].get(path))]
    left = [
        path
        for path, file in survey["files"].items()
        if wanted
        and file["ours"]
        and not file["app"]
        and path not in wanted
        and path.startswith((paths.LIB, paths.CRON))
    ]
    services = [paths.WATCHDOG] * watchdog + [paths.DRAIN_UNIT] * survey["systemd"]
    return {**change, "services": change["services"] + services, "files": outdated, "remove": change["remove"] + left}


def is_installed(file: File, found: FoundFile | None) -> bool:
    return bool(
        found
        and (found["digest"], found["mode"], found["owner"]) == (digest(file["text"]), file["mode"], file["owner"])
    )
