"""What a change would do to a surveyed server. This one comparison serves --check, --diff and skipping."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..module_utils import layout
from ..module_utils.model import LIVE, AppChange, Change, File, Process, Survey


@dataclass
class Pending:
    steps: list[str] = field(default_factory=list)
    diffs: list[dict[str, str]] = field(default_factory=list)
    unproved: bool = False  # nothing to change, but a process is not yet known to stay up

    def differ(self, path: str, before: str, after: str) -> None:
        if before != after:
            self.diffs.append({"before_header": path, "after_header": path, "before": before, "after": after})


def pending(change: Change, survey: Survey) -> Pending:
    found = Pending()
    found.steps += [f"install {package}" for package in change["packages"] if package not in survey["packages"]]
    _files(found, change["files"], change["remove"], survey)
    for name in change["services"]:
        state = survey["services"][name]
        found.steps += [
            f"{verb} {name}" for verb, key in (("enable", state["enabled"]), ("start", state["active"])) if not key
        ]
    if change["services"] and survey["unit_stale"]:
        found.steps.append("reload systemd's units")
    if change["services"] and survey["supervisor"]["descriptors"]:
        found.steps.append("raise Supervisor's limit on open files")
    groups: dict[str, list[Process]] = {}
    for process in survey["supervisor"]["processes"]:
        groups.setdefault(layout.program_of_group(process["group"]), []).append(process)
    for app in change["apps"]:
        _app(found, app, survey, groups)
    return found


def _files(found: Pending, wanted: list[File], unwanted: list[str], survey: Survey) -> set[str]:
    """Note the files that differ, and return the paths of those whose text does."""
    rewritten = set()
    for file in wanted:
        path, old = file["path"], survey["files"].get(file["path"])
        if not old or old["digest"] != layout.digest(file["text"]):
            rewritten.add(path)
            found.steps.append(f"write {path}")
            found.differ(path, old["text"] if old else "", layout.shown(path, file["text"]))
        elif (old["mode"], old["owner"]) != (file["mode"], file["owner"]):
            found.steps.append(f"restore the owner and mode of {path}")
    for path in unwanted:
        if path in survey["files"]:
            found.steps.append(f"remove {path}")
            found.differ(path, survey["files"][path]["text"], "")
    return rewritten


def _app(found: Pending, app: AppChange, survey: Survey, groups: dict[str, list[Process]]) -> None:
    name, facts = app["name"], survey["apps"].get(app["name"])
    if facts and app["user"] and not facts["account"]:
        found.steps.append(f"create the user {app['user']}")
    if facts and app["log_dir"] and not facts["logs"]["ready"]:
        found.steps.append(f"prepare {app['log_dir']}")
    if facts and app["scheduler_log"] and not facts["scheduler_log"]:
        found.steps.append(f"create {app['scheduler_log']}")
    found.steps += [f"drain and take over the hand-written program {program}" for program in app["adopt"]]
    if app["whole"] and name in survey["unfinished"]:
        found.steps.append(f"finish the interrupted change of {name}")
    texts = {file["path"]: file["text"] for file in app["files"]}
    owned = {path: file["text"] for path, file in survey["files"].items() if file["app"] == name}
    dropped = [path for path in owned if app["whole"] and path not in texts]
    rewritten = _files(found, app["files"], dropped, survey)
    found.steps += [f"drain and remove {program}" for program in map(layout.program_of, dropped) if program]
    for program, options in app["edits"].items():
        if (path := layout.program_file(program)) in owned:
            texts[path] = layout.edited(owned[path], options)
            found.differ(path, owned[path], texts[path])
            rewritten |= {path} if texts[path] != owned[path] else set()
    stale = set(survey["supervisor"]["stale"])
    for path, text in texts.items():
        if program_name := layout.program_of(path):
            differs = path in rewritten or program_name in stale
            _program(found, program_name, text, differs, app["restart"], groups.get(program_name, []))


def _program(found: Pending, name: str, text: str, differs: bool, restart: bool, processes: list[Process]) -> None:
    states = {process["state"] for process in processes}
    live = not states.isdisjoint(LIVE)
    differs = differs or any(process["group"] != name for process in processes)
    if layout.option(text, "autostart") != layout.RUNS:
        if live or differs:
            found.steps.append(f"drain and stop {name}" if live else f"load {name} without starting it")
    elif live and (differs or restart):
        found.steps.append(f"drain and restart {name}")
    elif not states or states - {"RUNNING", "STARTING"}:
        found.steps.append(f"start {name}")
    found.unproved |= "STARTING" in states
