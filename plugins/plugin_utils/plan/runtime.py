"""The files that all apps on a server share: the launcher, the guard, the watchdog and systemd's units."""

from __future__ import annotations

from pathlib import Path

from ...module_utils.model import paths
from ...module_utils.model.change import Change
from ...module_utils.model.file import File, FoundFile
from ...module_utils.model.ownership import digest, marked
from ...module_utils.model.survey import Survey
from ..variables.options import ROOT
from . import render

HEALTH_PARTS = ("config", "jobs", "stores", "pauses", "failer", "queues")
SOURCE = ROOT / "plugins/module_utils"
GUARD = ROOT / "roles/queue_workers/files/guard"
NEEDS_ANSIBLE = SOURCE / "host/entry.py"


def with_runtime(change: Change, survey: Survey, watchdog: bool) -> Change:
    """Add the files that differ, and take away those that an earlier release has left."""
    wanted = {file["path"]: file for file in runtime_files(survey["systemd"], watchdog)}
    outdated = [file for path, file in wanted.items() if not is_installed(file, survey["files"].get(path))]
    left = [
        path
        for path, file in survey["files"].items()
        if file["ours"] and not file["app"] and path not in wanted and path.startswith((paths.LIB, paths.CRON))
    ]
    services = [paths.WATCHDOG] * watchdog + [paths.DRAIN_UNIT] * survey["systemd"]
    return {
        **change,
        "services": change["services"] + services,
        "files": change["files"] + outdated,
        "remove": change["remove"] + left,
    }


def is_installed(file: File, found: FoundFile | None) -> bool:
    return bool(
        found
        and (found["digest"], found["mode"], found["owner"]) == (digest(file["text"]), file["mode"], file["owner"])
    )


def runtime_files(systemd: bool, watchdog: bool) -> list[File]:
    files = [
        render.rendered("launch.j2", paths.LAUNCHER, 0o755),
        render.rendered("drain.j2", paths.DRAIN, 0o755),
        render.rendered("drop-in.conf.j2", paths.DROP_IN),
        render.rendered("drain.service.j2", paths.unit_file(paths.DRAIN_UNIT)),
        render.rendered("guard.ini.j2", f"{paths.GUARD}/ini/guard.ini"),
        render.rendered("open-basedir.ini.j2", f"{paths.GUARD}/open-basedir/guard.ini"),
        render.rendered("State.php.j2", f"{paths.GUARD}/State.php"),
        render.rendered("Facts.php.j2", f"{paths.GUARD}/Facts.php"),
        marked(paths.HEALTH_SCRIPT, render.php_script(*HEALTH_PARTS)),
        marked(paths.CLOSE_SCRIPT, render.php_script("close")),
        *_copies(GUARD, "*.php", paths.GUARD),
        *_copies(SOURCE, "*.py", paths.CODE),
    ]
    if watchdog and systemd:
        files.append(render.rendered("watchdog.service.j2", paths.unit_file(paths.WATCHDOG)))
    elif watchdog:
        files.append(render.rendered("watchdog.conf.j2", paths.program_file(paths.WATCHDOG)))
    return files


def server_code(*layers: str) -> list[File]:
    return [file for layer in layers for file in _copies(SOURCE / layer, "*.py", f"{paths.CODE}/{layer}")]


def _copies(folder: Path, pattern: str, target: str) -> list[File]:
    sources = sorted(set(folder.rglob(pattern)) - {NEEDS_ANSIBLE})
    return [marked(f"{target}/{path.relative_to(folder)}", path.read_text(encoding="utf-8")) for path in sources]
