"""From settings and a survey to the change that `site` asks of a server."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping

from ...module_utils.model import paths
from ...module_utils.model.app import App, Worker, programs_by_name
from ...module_utils.model.change import AppChange, Change, Operation
from ...module_utils.model.holds import held_since
from ...module_utils.model.manifest import Manifest, no_holds
from ...module_utils.model.ownership import FORMAT
from ...module_utils.model.program import OPERATORS_STATES, DesiredState, Kind, Runner, program_spec, resized
from ...module_utils.model.survey import Survey
from ...module_utils.model.tasks import commands_file
from ...module_utils.plan.planning import (
    app_change,
    change_of,
    desired_state,
    installed_apps,
    operators_states,
    stale_metrics,
    what_stays,
)
from ...module_utils.plan.shared_files import is_installed, with_runtime
from ...module_utils.rules import connections, sizing
from ...module_utils.rules.host_rules import adopted, same_folder
from ...module_utils.rules.resolve import ResolvedApp, resolve
from ...module_utils.rules.schedule import commands_to_run, wanted_commands
from ..variables.settings import Settings
from . import render, runtime


def resolve_apps(apps: list[App], survey: Survey | None, settings: Settings) -> list[ResolvedApp]:
    resolved_apps = [resolve(app, survey["apps"].get(app["name"]) if survey else None, settings.margin) for app in apps]
    if survey:
        reserve = sizing.memory_reserve(survey["memory"], settings.memory_reserve)
        sizing.size(resolved_apps, survey["cores"], survey["memory"] - reserve)
    return resolved_apps


def leaving_apps(settings: Settings, chosen: Iterable[str], survey: Survey) -> list[str]:
    there = installed_apps(survey)
    absent = {app["name"] for app in settings.apps if app["state"] == "absent"} & set(chosen)
    unlisted = there - {app["name"] for app in settings.apps} if settings.exclusive and not settings.only else set()
    return sorted(there & absent | unlisted)


def kept_states(survey: Survey, resolved: ResolvedApp) -> dict[str, DesiredState]:
    """A new worker shares a pause of all the app's workers, and takes over the stop of those that it replaces."""
    name, wanted = resolved.app["name"], {program.name: program for program in resolved.programs}
    installed = survey["manifests"][name]["programs"] if name in survey["manifests"] else {}
    workers = {key: spec["state"] for key, spec in installed.items() if spec["kind"] != Kind.DAEMON}
    states = set(workers.values()) - {DesiredState.OFF}
    replaced = {state for key, state in workers.items() if key not in wanted} - {DesiredState.OFF}
    shared = states if states == {DesiredState.PAUSED} else replaced
    new = [key for key, each in wanted.items() if key not in installed and each.kind != Kind.DAEMON and each.processes]
    inherited = dict.fromkeys(new, *shared) if len(shared) == 1 and shared.issubset(OPERATORS_STATES) else {}
    return inherited | {key: state for key, state in operators_states(survey, name).items() if key in wanted}


def kept_drain(survey: Survey, resolved: ResolvedApp) -> float | None:
    """A new app takes over the drain of one in its folder, and shares a drain of all the host's apps."""
    drains = {name: manifest["drained"] for name, manifest in survey["manifests"].items()}
    if resolved.app["name"] in drains:
        return drains[resolved.app["name"]]
    shared = [drains[name] for name in same_folder(survey, resolved) or drains]
    return None if None in shared else max(filter(None, shared), default=None)


def notes_on_holds(survey: Survey, resolved: ResolvedApp) -> list[str]:
    name = resolved.app["name"]
    scaled = survey["manifests"][name]["scaled"] if name in survey["manifests"] else {}
    return what_stays(name, kept_drain(survey, resolved), kept_states(survey, resolved)) + [
        f"{program} was scaled to {each['processes']}, and goes back to the size in its settings"
        for program, each in scaled.items()
    ]


def supervisor_change(survey: Survey, settings: Settings, alone: bool) -> Change:
    """What apps run on is left to a change of those apps, which can verify it and go back."""
    change = change_of([], settings.inspect_timeout)
    change["packages"], change["services"] = ["supervisor"], ["supervisor"]
    if alone and not survey["manifests"]:
        return with_runtime(change, survey, runtime.runtime_files(), watchdog=False)
    change["services"] += [paths.DRAIN_UNIT] * survey["systemd"]
    change["files"] = [
        each for each in runtime.supervisor_files() if not is_installed(each, survey["files"].get(each["path"]))
    ]
    return change


def site_change(
    resolved_apps: list[ResolvedApp],
    leaving: list[str],
    survey: Survey,
    settings: Settings,
    elsewhere: Mapping[str, dict[str, list[str]]],
) -> Change:
    apps = [app_change(name, Operation.REMOVE, survey) for name in leaving]
    apps += [_provision(resolved, leaving, survey, settings) for resolved in resolved_apps]
    for manifest in filter(None, (app["manifest"] for app in apps)):
        manifest["elsewhere"] = elsewhere[manifest["app"]["name"]]
    change = change_of(apps, settings.inspect_timeout)
    change["remove"], change["services"] = stale_metrics(apps, survey), ["supervisor"] if resolved_apps else []
    if any(wanted_commands(resolved) for resolved in resolved_apps):
        change["services"].append(paths.SCHEDULER)
    if any(resolved.app["horizon"] for resolved in resolved_apps):
        change["packages"].append("procps")  # Horizon calls ps and pgrep
    return with_runtime(change, survey, runtime.runtime_files()) if resolved_apps else change


def _provision(resolved: ResolvedApp, leaving: list[str], survey: Survey, settings: Settings) -> AppChange:
    change = app_change(resolved.app["name"], Operation.PROVISION, survey, resolved)
    before, facts = survey["manifests"].get(change["name"]), survey["apps"][change["name"]]
    kept = kept_states(survey, resolved)
    manifest = change["manifest"] = manifest_of(resolved, kept, settings, kept_drain(survey, resolved))
    manifest["held_since"] = held_since(before, kept, time.time())
    for name, spec in manifest["programs"].items():
        if before and name in before["programs"] and not facts["changed_environment"].get(name):
            manifest["programs"][name] = resized(spec, before["programs"][name], name in before["scaled"])
        change["files"] += render.program_files(resolved.app, manifest["programs"][name])
    change["files"] += render.php_ini_files(resolved.app, for_scheduler=bool(wanted_commands(resolved)))
    change["adopt"] = [program["name"] for program in adopted(survey, resolved)]
    change["succeeds"] = [name for name in same_folder(survey, resolved) if name in leaving]
    if wanted_commands(resolved):
        change["files"] += [render.script_file(resolved.app, runner_of(resolved))]
        change["files"] += [commands_file(change["name"], commands_to_run(resolved))]
    return change


def runner_of(resolved: ResolvedApp) -> Runner:
    """What does not exist yet is expected in its usual place."""
    app, found = resolved.app, resolved.found
    php = (found and found["php"]) or (app["php"] if "/" in app["php"] else f"/usr/bin/{app['php']}")
    return Runner(php, found["account"]["home"] if found and found["account"] else f"/home/{app['user']}")


def manifest_of(
    resolved: ResolvedApp, kept: Mapping[str, DesiredState], settings: Settings, drained: float | None = None
) -> Manifest:
    workers: dict[str, Worker] = {
        each.name: {**each.worker, "processes": each.processes, "max_processes": each.max_processes}
        for each in resolved.programs
        if each.worker
    }
    app: App = {**resolved.app, "workers": list(workers.values()), "adopt": False}  # adopt holds for one run
    runner, declared = runner_of(resolved), programs_by_name(app).values()
    programs = {
        each.name: program_spec(
            app,
            each.name,
            own,
            runner,
            desired_state(resolved, each, kept, drained),
            each.stopwaitsecs,
            resolved.margin,
        )
        for each, own in zip(resolved.programs, declared, strict=True)
    }
    return {
        **no_holds(),
        "drained": drained,
        "format": FORMAT,
        "app": app,
        "programs": programs,
        "margin": resolved.margin,
        "inspect": settings.inspect,
        "time_limit": settings.inspect_timeout,
        "metrics_dir": settings.metrics_dir,
        "alert_url": settings.alert_url,
        "alert_format": settings.alert_format,
        "heartbeat_url": settings.heartbeat_url,
        "proxy": settings.proxy,
        "untimed_jobs": _has_untimed_jobs(resolved),
        "elsewhere": {},
    }


def _has_untimed_jobs(resolved: ResolvedApp) -> bool:
    """A job in Redis tells when it was queued from Laravel 12.11, or if Horizon is installed."""
    untimed = connections.version(resolved.boot) < (12, 11) and not resolved.boot.get("horizon")
    return untimed and any(pool.driver == "redis" for pool in resolved.pools)
