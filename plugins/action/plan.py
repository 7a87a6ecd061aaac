"""Inspect, validate and plan. Nothing on the server changes."""

from __future__ import annotations

import json
import tempfile
from dataclasses import asdict

from ansible import constants

from ..module_utils.judge.programs import Subject
from ..module_utils.model import App, Change, StokerError, Survey
from ..plugin_utils import exporting, planning, report, selection
from ..plugin_utils.action import Action
from ..plugin_utils.pending import Pending, pending
from ..plugin_utils.report import Result
from ..plugin_utils.settings import Settings


class ActionModule(Action):
    def act(self) -> Result:
        validate_only, settings = bool(self._task.args.get("validate_only")), self.settings()
        chosen = self.select(selection.programs_of(settings.apps), settings.only)
        present = [app for app in settings.apps if app["state"] == "present"]
        wanted = [app for app in present if app["name"] in chosen]
        releases = _releases(settings, wanted, validate_only)
        survey = None
        if settings.inspect or not validate_only:
            sized = any(worker["processes"] == "auto" for app in wanted for worker in app["workers"])
            apps = [app for app in present if app["name"] in chosen or (sized and app["horizon"])]
            survey = self.survey(settings, apps, releases=releases)
        if survey and releases and not survey["apps"][wanted[0]["name"]]["deployed"]:
            raise StokerError(f"queue_workers_release is not a release: {settings.release}/artisan does not exist.")
        subjects = [each for each in planning.subjects_of(present, survey, settings) if each.app["name"] in chosen]
        leaving = planning.leaving_apps(settings, chosen, survey) if survey else []
        findings = planning.findings_of(subjects, survey, leaving, settings)
        lines = report.chains(subjects) if validate_only else _held(subjects, survey)
        result = report.verdict(self.host, findings, lines)
        if schedulers := [app["name"] for app in wanted if app["scheduler"]]:
            result["schedulers"] = schedulers
        if survey and not validate_only and not result.get("failed"):
            change = planning.site_change(subjects, leaving, survey, settings.inspect)
            change = exporting.with_metrics(change, survey, settings.metrics_dir, settings.inspect_timeout)
            if (todo := exporting.condensed(pending(change, survey))).steps or todo.unproved:
                result["file"] = _save(change, todo)
        return result


def _releases(settings: Settings, apps: list[App], validate_only: bool) -> dict[str, str]:
    if not settings.release or not apps:
        return {}
    if not validate_only or not settings.inspect:
        raise StokerError("queue_workers_release is only for validate, with queue_workers_inspect on.")
    if len(apps) > 1:
        names = ", ".join(app["name"] for app in apps)
        raise StokerError(f"queue_workers_release needs one app. Set queue_workers_only to one of: {names}.")
    return {apps[0]["name"]: settings.release}


def _held(subjects: list[Subject], survey: Survey | None) -> list[str]:
    names = [program.name for subject in subjects for program in subject.programs]
    return report.held(name for name in names if survey and planning.is_held(survey, name))


def _save(change: Change, todo: Pending) -> str:
    """A plan holds secrets, so it goes to the next task through Ansible's private folder for this run."""
    with tempfile.NamedTemporaryFile("w", dir=constants.DEFAULT_LOCAL_TMP, prefix="plan-", delete=False) as file:
        json.dump({"change": change, "pending": asdict(todo)}, file)
    return file.name
