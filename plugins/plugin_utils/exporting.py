"""What `site` puts on a server, or takes from it, for the metrics."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils.health import layout
from ..module_utils.model import Change, File, Survey
from . import render
from .options import ROOT
from .pending import Pending

HEALTH_SCRIPT = ("config", "jobs", "stores", "failer", "queues")
SOURCE = ROOT / "plugins/module_utils"
NEEDS_ANSIBLE = SOURCE / "server/entry.py"


def with_metrics(change: Change, survey: Survey, folder: str | None, time_limit: int) -> Change:
    """Switch metrics on or off for the apps of a `site` change. Other apps keep what they have."""
    before = {app: target.output for app, target in layout.targets(survey["files"]).items()}
    after = {app: output for app, output in before.items() if app not in {each["name"] for each in change["apps"]}}
    apps = []
    files: list[File] = []
    for app in change["apps"]:
        if folder and app["files"]:
            name = app["name"]
            after[name] = layout.output_file(folder, name)
            target = _file(layout.target_file(name), f"output={after[name]}\ntime_limit={time_limit}\n", name)
            app = {**app, "files": [*app["files"], target]}
            files = files or _shared_files()
        apps.append(app)
    unwanted = set(before.values()) - set(after.values())
    if files or not after:
        shared = {path for path in survey["files"] if path == layout.CRON_FILE or _is_code(path)}
        unwanted |= shared - {file["path"] for file in files}
    cron = ["cron"] if files and "cron" not in change["packages"] else []
    return {
        **change,
        "apps": apps,
        "packages": change["packages"] + cron,
        "services": change["services"] + cron,
        "files": change["files"] + files,
        "remove": change["remove"] + sorted(path for path in unwanted if _is_ours(survey, path)),
    }


def condensed(todo: Pending) -> Pending:
    """The code of the checks is dozens of files. It makes one step, and no diff."""
    steps = [
        step.partition(layout.CODE)[0] + layout.CODE if f" {layout.CODE}/" in step else step for step in todo.steps
    ]
    diffs = [diff for diff in todo.diffs if not _is_code(diff["after_header"])]
    return replace(todo, steps=list(dict.fromkeys(steps)), diffs=diffs)


def _shared_files() -> list[File]:
    sources = sorted(set(SOURCE.rglob("*.py")) - {NEEDS_ANSIBLE})
    return [
        *(_file(f"{layout.CODE}/{path.relative_to(SOURCE)}", path.read_text(encoding="utf-8")) for path in sources),
        _file(layout.SCRIPT, render.php_script(*HEALTH_SCRIPT)),
        render.metrics_cron_file(),
    ]


def _file(path: str, text: str, app: str | None = None) -> File:
    return {"path": path, "text": layout.marked(path, text, app), "mode": 0o644, "owner": "root"}


def _is_code(path: str) -> bool:
    return path.startswith(f"{layout.CODE}/")


def _is_ours(survey: Survey, path: str) -> bool:
    return path in survey["files"] and survey["files"][path]["ours"]
