"""From settings and a survey to findings, and to the change that each playbook asks of a server."""

from __future__ import annotations

from collections.abc import Iterable

from ..module_utils import layout
from ..module_utils.judge import sizing
from ..module_utils.judge.findings import Finding, settle
from ..module_utils.judge.host_rules import Host, adopted
from ..module_utils.judge.programs import Program, Subject, resolve
from ..module_utils.judge.schedule import wanted_tasks
from ..module_utils.judge.verdict import judge_app, judge_host
from ..module_utils.model import App, AppChange, Change, Survey
from . import render
from .settings import Settings


def subjects_of(apps: list[App], survey: Survey | None, settings: Settings) -> list[Subject]:
    subjects = [resolve(app, survey["apps"].get(app["name"]) if survey else None, settings.margin) for app in apps]
    if survey:
        reserve = sizing.memory_reserve(survey["memory"], settings.memory_reserve)
        sizing.size(subjects, survey["cores"], survey["memory"] - reserve)
    return subjects


def leaving_apps(settings: Settings, chosen: Iterable[str], survey: Survey) -> list[str]:
    there = {*survey["unfinished"], *(file["app"] for file in survey["files"].values() if file["app"])}
    absent = {app["name"] for app in settings.apps if app["state"] == "absent"} & set(chosen)
    unlisted = there - {app["name"] for app in settings.apps} if settings.exclusive and not settings.only else set()
    return sorted(there & absent | unlisted)


def findings_of(
    subjects: list[Subject], survey: Survey | None, leaving: list[str], settings: Settings
) -> list[Finding]:
    findings = [finding for subject in subjects for finding in judge_app(subject)]
    if survey:
        reserve = sizing.memory_reserve(survey["memory"], settings.memory_reserve)
        findings += judge_host(Host(survey, subjects, leaving, reserve))
    return settle(findings, {subject.app["name"]: subject.app["ignore"] for subject in subjects}, settings.strict)


def is_held(survey: Survey, program: str) -> bool:
    return layout.installed(survey, program, "autostart") == layout.HELD


def autostart(survey: Survey, subject: Subject, program: Program) -> str:
    return layout.HELD if is_held(survey, program.name) else _unheld(subject)


def _unheld(subject: Subject) -> str:
    return layout.RUNS if subject.found and subject.found["deployed"] else layout.WAITS


def service_change() -> Change:
    return {**change_of([]), "packages": ["supervisor"], "services": ["supervisor"], "files": render.service_files()}


def change_of(apps: list[AppChange], wait: bool = True) -> Change:
    return {"packages": [], "services": [], "files": [], "remove": [], "apps": apps, "wait": wait}


def app_change(name: str, subject: Subject | None = None) -> AppChange:
    """A change that only proves the app's programs; the callers add to it."""
    programs = subject.programs if subject else []
    return {
        "name": name,
        "whole": False,
        "files": [],
        "edits": {},
        "programs": None,
        "restart": False,
        "recycling": [program.name for program in programs if _recycles(program)],
        "horizon_workers": any(lane.supervisor for program in programs for lane in program.lanes),
        "adopt": [],
        "user": None,
        "log_dir": None,
        "scheduler_log": None,
        "interrupt": False,
    }


def _recycles(program: Program) -> bool:
    """Whether its workers may leave by design before they can be seen to last."""
    worker = program.worker
    brief = worker and (worker["max_jobs"] or 0 < worker["max_time"] <= 2 * layout.STARTSECS)
    return bool(brief or any(lane.boot.get("maintenance") for lane in program.lanes))


def site_change(subjects: list[Subject], leaving: list[str], survey: Survey, inspect: bool) -> Change:
    change = service_change() if subjects or leaving else change_of([])
    change["files"] += [render.launcher()] if subjects else []
    change["apps"] = [{**app_change(name), "whole": True} for name in leaving]
    for subject in subjects:
        app = app_change(subject.app["name"], subject)
        app["whole"], app["user"] = True, subject.app["user"]
        app["log_dir"] = subject.app["log_dir"] if subject.found and subject.found["logs"]["ours"] else None
        app["adopt"] = [program["name"] for program in adopted(survey, subject)]
        app["files"] = [
            render.program_file(subject, each, autostart(survey, subject, each)) for each in subject.programs
        ]
        app["files"].append(render.manifest_file(subject, inspect))
        if wanted_tasks(subject):
            app["files"] += [render.script_file(subject), render.cron_file(subject)]
            app["scheduler_log"] = layout.scheduler_log(subject.app)
        change["apps"].append(app)
    if any(app["scheduler_log"] for app in change["apps"]):
        change["packages"].append("cron")
        change["services"].append("cron")
    if any(subject.app["horizon"] for subject in subjects):
        change["packages"].append("procps")  # Horizon calls ps and pgrep
    return change


def restart_change(subject: Subject, programs: list[str] | None, survey: Survey) -> AppChange:
    """Only what follows from the release is rewritten; the settings stay as `site` left them."""
    app = app_change(subject.app["name"], subject)
    app["restart"], app["programs"] = True, programs
    app["edits"] = {
        program.name: {"autostart": autostart(survey, subject, program), "stopwaitsecs": str(program.stopwaitsecs)}
        for program in subject.programs
        if programs is None or program.name in programs
    }
    if programs is None:
        app["files"] = [render.cron_file(subject)] if wanted_tasks(subject) else []
        app["interrupt"] = "schedule:interrupt" in subject.boot.get("commands", [])
    return app


def control_change(action: str, subject: Subject, programs: list[str] | None, survey: Survey) -> AppChange:
    """A restart that leaves the scheduler alone; or a change of the line that records a stop on purpose."""
    app = restart_change(subject, programs, survey)
    app["files"], app["interrupt"], app["restart"] = [], False, action == "restart"
    if action == "stop":
        app["edits"] = {name: {"autostart": layout.HELD} for name in app["edits"]}
    elif action == "start":
        app["edits"] = {name: {**edits, "autostart": _unheld(subject)} for name, edits in app["edits"].items()}
    return app
