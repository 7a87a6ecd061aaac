"""What a change would do to a surveyed server. This one comparison serves --check, --diff and skipping."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..model import paths
from ..model.activity import LIVE, Process, ProcessState
from ..model.change import AppChange, Change, app_files, changed_specs, outdated, replaces_all
from ..model.file import File
from ..model.holds import end_of
from ..model.ownership import HIDDEN, digest, ownership, shown
from ..model.program import DesiredState, ProgramSpec, groups_of
from ..model.survey import Survey
from .shared_files import is_installed


@dataclass
class Pending:
    steps: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)  # that are written, started, stopped, restarted or removed
    diffs: list[dict[str, str]] = field(default_factory=list)
    unverified: bool = False  # nothing to change, but a process is not yet known to work, or to have ended

    def note(self, step: str, program: str | None = None) -> None:
        if step not in self.steps[-1:]:
            self.steps.append(step)
        if program and program not in self.programs[-1:]:
            self.programs.append(paths.program_of_group(program))

    def differ(self, path: str, before: str, after: str) -> None:
        if before != after:
            self.diffs.append({"before_header": path, "after_header": path, "before": before, "after": after})

    def after(self, earlier: Pending) -> Pending:
        """What is left once another change, planned from the same survey, is made."""
        steps = [step for step in self.steps if step not in earlier.steps]
        return replace(self, steps=steps, diffs=[diff for diff in self.diffs if diff not in earlier.diffs])


def pending(change: Change, survey: Survey) -> Pending:
    found = Pending()
    found.steps += [f"install {package}" for package in change["packages"] if package not in survey["packages"]]
    _files(found, change["files"], change["remove"], survey)
    _services(found, change["services"], survey)
    found.steps += [f"restore what {app} needs to start" for app in survey["unprepared"] if change["apps"]]
    groups: dict[str, list[Process]] = {}
    for process in survey["supervisor"]["processes"]:
        groups.setdefault(paths.replaced_by(process["group"]), []).append(process)
    for app in change["apps"]:
        _prerequisites(found, app, survey)
        _holds(found, app, survey)
        _programs(found, app, _app_files(found, app, survey), survey, groups)
    if change["uninstall"]:
        _files(found, [], [path for path, file in survey["files"].items() if file["ours"] and not file["app"]], survey)
    return replace(found, steps=list(dict.fromkeys(found.steps)), programs=sorted(set(found.programs)))


def _services(found: Pending, names: list[str], survey: Survey) -> None:
    for name in names:
        found.steps += [] if survey["services"][name]["enabled"] else [f"enable {name}"]
        found.steps += [] if survey["services"][name]["active"] else [f"start {name}"]
    if names and survey["unit_stale"]:
        found.note("reload systemd's units")
    if "supervisor" in names and survey["supervisor"]["descriptors"]:
        found.note("raise Supervisor's limit on open files")


def _holds_settings(path: str, text: str) -> bool:
    """A diff shows what the operator has set. Our own scripts and units are a step each."""
    app = ownership(path, text)[1]
    return app is not None and path != paths.script_file(app)


def _files(found: Pending, wanted: list[File], unwanted: list[str], survey: Survey) -> set[str]:
    """Note the files that differ, and return the paths of those whose text does."""
    rewritten = set()
    for file in wanted:
        path, old = file["path"], survey["files"].get(file["path"])
        if paths.is_code(path):
            found.note(f"write the guard and the watchdog to {paths.LIB}")
        elif not old or old["digest"] != digest(file["text"]):
            rewritten.add(path)
            found.note(f"write {path}")
            if _holds_settings(path, file["text"]):
                found.differ(path, old["text"] if old else "", shown(path, file["text"]))
        elif not is_installed(file, old):
            found.note(f"restore the owner and mode of {path}")
    for path in (path for path in unwanted if path in survey["files"]):
        if path.startswith(f"{paths.LIB}/"):
            found.note(f"remove what is no longer needed from {paths.LIB}")
        else:
            found.note(f"remove {path}")
            if _holds_settings(path, text := survey["files"][path]["text"]):
                found.differ(path, text, "")
    return rewritten


def _prerequisites(found: Pending, app: AppChange, survey: Survey) -> None:
    name = app["name"]
    if app["manifest"]:
        declared, facts = app["manifest"]["app"], survey["apps"][name]
        if not facts["account"]:
            found.note(f"create the user {declared['user']}")
        if not facts["logs"]["ready"]:
            found.note(f"prepare {declared['log_dir']}")
        if paths.script_file(name) in {file["path"] for file in app["files"]} and not facts["scheduler_log"]:
            found.note(f"create {paths.scheduler_log(declared)}")
    found.steps += [f"drain and take over the hand-written program {program}" for program in app["adopt"]]
    if replaces_all(app) and name in survey["unfinished"]:
        found.note(f"finish the interrupted change of {name}")
    if app["interrupt"]:
        found.note(f"interrupt the scheduler of {name}")
    if app["remove_logs"]:
        found.note(f"remove the logs of {name}")


def _holds(found: Pending, app: AppChange, survey: Survey) -> None:
    """These are in the manifest alone if no program has to change for them."""
    found.unverified |= app["drains"]
    if not (after := app["holds"]):
        return
    before = survey["manifests"][app["name"]]
    if after["drained"] != before["drained"]:
        found.note(f"end the drain of {app['name']}" if after["drained"] is None else f"drain {app['name']}")
    found.steps += [f"end the scale of {name}" for name in before["scaled"] if name not in after["scaled"]]
    for name, each in after["scaled"].items():
        if each != before["scaled"].get(name):
            found.note(f"scale {name} to {each['processes']} until {end_of(each)}")


def _app_files(found: Pending, app: AppChange, survey: Survey) -> set[str]:
    """Returns the paths whose text changes."""
    if not replaces_all(app):  # its manifest follows its programs, and is no step of its own
        return _files(found, app["files"], [], survey)
    wanted = app_files(app, None)
    owned = [path for path, file in survey["files"].items() if file["app"] == app["name"]]
    dropped = sorted(set(owned) - {file["path"] for file in wanted})
    rewritten = _files(found, wanted, dropped, survey)
    for program in filter(None, map(paths.program_of, dropped)):
        found.note(f"drain and remove {program}", program)
    for program, names in (survey["apps"][app["name"]]["changed_environment"] if app["manifest"] else {}).items():
        lines = [[f"{name}={HIDDEN} ({age})\n" for name in names] for age in ("before", "now")]
        found.differ(f"the environment of {program}", *map("".join, lines))
    return rewritten


def _programs(
    found: Pending, app: AppChange, rewritten: set[str], survey: Survey, groups: dict[str, list[Process]]
) -> None:
    before = survey["manifests"].get(app["name"])
    installed, replaced = groups_of(before["programs"].values()) if before else {}, outdated(app)
    found.unverified |= bool(app["deploy"])
    for name, wanted in groups_of(changed_specs(app, before)).items():
        processes = groups.get(name, [])
        states = {process["state"] for process in processes}
        live = not states.isdisjoint(LIVE)
        differs = paths.program_file(name) in rewritten or name in survey["supervisor"]["stale"]
        differs |= any(process["group"] != name for process in processes)
        restarts = replaced is None or any(process["pid"] in replaced for process in processes)
        if wanted["state"] != DesiredState.RUNNING:
            if live or differs:
                found.note(f"drain and stop {name}" if live else f"load {name} without starting it", name)
        elif live and (differs or restarts):
            found.note(f"drain and restart {name}", name)
        elif not states or states - {ProcessState.RUNNING, ProcessState.STARTING}:
            found.note(f"start {name}", name)
        elif name in installed and _numbers(wanted) != _numbers(installed[name]):
            found.note(f"resize {name} to {' to '.join(map(str, dict.fromkeys(_numbers(wanted))))} workers", name)
        elif name in installed and installed[name]["scale_to_zero"] and not wanted["scale_to_zero"]:
            found.note(f"keep {name} from scaling to zero", name)
        found.unverified |= name in survey["supervisor"]["unverified"]


def _numbers(spec: ProgramSpec) -> tuple[int, int]:
    return spec["processes"], spec["max_processes"]
