"""The files that all apps on a server share: the launcher, the guard, the watchdog, the command and systemd's units."""

from __future__ import annotations

from pathlib import Path

from ...module_utils.model import paths
from ...module_utils.model.file import File
from ...module_utils.model.ownership import marked
from ..variables.options import ROOT
from . import render

INSPECTION = ("config", "jobs", "stores", "pauses")
SCRIPTS = {
    "config": ("config",),
    "inspection": INSPECTION,
    "health": (*INSPECTION, "failer", "queues"),
    "failed_jobs": ("config", "failer", "failed_rows", "failed_jobs"),
}
SOURCE = ROOT / "plugins/module_utils"
GUARD = ROOT / "roles/queue_workers/files/guard"


def supervisor_files() -> list[File]:
    return [
        render.rendered("drain.j2", paths.DRAIN, 0o755),
        render.rendered("drop-in.conf.j2", paths.DROP_IN),
        render.rendered("drain.service.j2", paths.unit_file(paths.DRAIN_UNIT)),
    ]


def runtime_files() -> list[File]:
    """With the watchdog and the scheduler both as units and as programs, of which a server takes one."""
    return [
        *supervisor_files(),
        render.rendered("watchdog.service.j2", paths.unit_file(paths.WATCHDOG)),
        render.rendered("scheduler.service.j2", paths.unit_file(paths.SCHEDULER)),
        *(render.rendered("service.conf.j2", paths.program_file(name), name=name) for name in paths.OWN_SERVICES),
        render.rendered("launch.j2", paths.LAUNCHER, 0o755),
        render.rendered("command.j2", paths.COMMAND, 0o755),
        render.rendered("completion.bash.j2", paths.COMPLETION),
        render.rendered("guard.ini.j2", f"{paths.GUARD}/ini/guard.ini"),
        render.rendered("open-basedir.ini.j2", f"{paths.GUARD}/open-basedir/guard.ini"),
        render.rendered("opcache.ini.j2", f"{paths.GUARD}/opcache/settings.ini"),
        render.rendered("State.php.j2", f"{paths.GUARD}/State.php"),
        render.rendered("Facts.php.j2", f"{paths.GUARD}/Facts.php"),
        render.rendered("Outcome.php.j2", f"{paths.GUARD}/Outcome.php"),
        *_scripts(),
        marked(paths.CLOSE_SCRIPT, render.php_script("close")),
        *_copies(GUARD, "*.php", paths.GUARD),
        *_copies(SOURCE, "*.py", paths.CODE),
    ]


def server_code(*layers: str) -> list[File]:
    code = [file for layer in layers for file in _copies(SOURCE / layer, "*.py", f"{paths.CODE}/{layer}")]
    return code + _scripts() if "operations" in layers else code


def _scripts() -> list[File]:
    """What the operations ask of an app."""
    return [marked(f"{paths.CODE}/operations/{name}.php", render.php_script(*parts)) for name, parts in SCRIPTS.items()]


def _copies(folder: Path, pattern: str, target: str) -> list[File]:
    sources = sorted(folder.rglob(pattern))
    return [marked(f"{target}/{path.relative_to(folder)}", path.read_text(encoding="utf-8")) for path in sources]
