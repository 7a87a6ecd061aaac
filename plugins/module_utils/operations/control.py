"""Restart, stop, start, pause, drain and resume. These leave the settings as `site` wrote them."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from ..change import detach
from ..host import files
from ..model import paths
from ..model.change import ALWAYS_AWAITED, AppChange, Operation, Outcome, RunState, Verb, changed_specs
from ..model.errors import StokerError
from ..model.file import File
from ..model.holds import held_since, holds_of, is_drain_latest
from ..model.manifest import Manifest
from ..model.program import OPERATORS_STATES, DesiredState, Kind, ProgramSpec, ProgramUpdate
from ..model.program_conf import edited, with_spares
from ..model.tasks import commands_file
from ..plan import planning
from ..plan.plan import Plan, carried_out
from ..plan.selection import Target, deployed, is_named
from ..plan.shared_files import with_runtime
from ..rules.resolve import ResolvedApp
from ..rules.schedule import commands_to_run
from . import deploys
from .installed import Installed, installed
from .validate import findings

STOPS = (Verb.STOP, Verb.PAUSE, Verb.DRAIN)
ENDS = {Verb.START: OPERATORS_STATES, Verb.RESUME: (DesiredState.PAUSED,)}
REFUSED_DEPLOY = "No worker was restarted, but any that ends starts in this release: move the link back, or fix it."
REFUSED_AND_FOLLOWED = "No worker was restarted. Move the link back, or fix the release: either is then followed."


def control(
    verb: Verb, target: Target, wait: bool = True, waiting: Callable[[list[str]], None] = lambda _: None
) -> tuple[Plan, Outcome]:
    """What was asked holds unless the plan is `refused` or the outcome has failures.

    The change goes on if the caller dies. `waiting` is told each second what it waits for. Without `wait`, this
    returns once only running jobs are left; a pause and a drain always wait.
    """
    return carry_out(lambda: _plan(verb, target, wait), wait or verb in ALWAYS_AWAITED, waiting)


def carry_out(make_plan: Callable[[], Plan], wait: bool, waiting: Callable[[list[str]], None]) -> tuple[Plan, Outcome]:
    def make(plan: Plan) -> Outcome:
        while True:
            result = detach.start_and_follow(plan.run, plan.change, 1, wait)
            if result["state"] in (RunState.DONE, RunState.OUTDATED):
                return result
            waiting(result["notes"])

    plan, result = carried_out(make_plan(), make, make_plan)
    return replace(plan, change=None), result


def begin(verb: Verb, target: Target, wait: bool, runtime: list[File], dry_run: bool) -> dict[str, Any]:
    """For a playbook, which also brings the shared files, and follows the plan's run with calls of its own."""
    plan = _plan(verb, target, wait, runtime)
    if plan.change and plan.has_work and not dry_run:
        detach.start(plan.run, plan.change)
    return asdict(replace(plan, change=None))


def _plan(verb: Verb, target: Target, wait: bool, runtime: list[File] | None = None) -> Plan:
    found = installed(target, None if verb in STOPS else "inspection")  # a broken app can still be stopped
    plan = Plan([] if verb in STOPS else findings(found, target))
    if plan.refused:
        follows = all(each.app["follow_deploys"] for each in found.apps)
        consequence = REFUSED_AND_FOLLOWED if follows else REFUSED_DEPLOY
        return replace(plan, consequence=consequence) if verb == Verb.DEPLOY else plan
    resolved_apps = deployed(found.apps, is_named(target)) if verb == Verb.DEPLOY else found.apps
    apps = [_app_change(verb, resolved, found, target) for resolved in resolved_apps]
    if verb not in STOPS:
        plan.notes = [note for app in apps for note in planning.what_stays_after(app)]
    change = planning.change_of(apps, found.time_limit, wait or verb in ALWAYS_AWAITED)
    if apps and not target.get("follower"):  # which starts no service that someone has stopped
        change = with_runtime(change, found.survey, runtime)
    plan = plan.to_make(change, found.survey)
    return replace(plan, notes=plan.notes + deploys.spared(apps, plan.pending.programs))


def _app_change(verb: Verb, resolved: ResolvedApp, found: Installed, target: Target) -> AppChange:
    name = resolved.app["name"]
    operation = Operation.RESTART if verb in (Verb.DEPLOY, Verb.RESTART) else Operation.UPDATE
    change = planning.app_change(name, operation, found.survey, resolved)
    before, now = found.survey["manifests"][name], time.time()
    drained = _drained(verb, before, found.chosen[name], target.get("keep_drain", False), now)
    change["updates"] = _updates(verb, resolved, found, drained)
    if verb == Verb.DEPLOY and found.chosen[name] is None and resolved.app["follow_deploys"]:
        change = deploys.narrowed(change, resolved.app, found.survey, target.get("follower"))
    updates = change["updates"]
    states = {key: updates.get(key, {}).get("state", spec["state"]) for key, spec in before["programs"].items()}
    change["holds"] = {**holds_of(before), "drained": drained, "held_since": held_since(before, states, now)}
    change["drains"] = verb == Verb.DRAIN
    manifest = files.manifest(name) or before  # the survey's has no secrets
    change["files"] = [file for spec in changed_specs(change, manifest) for file in program_files(spec)]
    if verb == Verb.DEPLOY and found.chosen[name] is None:
        is_scheduled = paths.commands_file(name) in found.survey["files"]
        change["files"] += [commands_file(name, commands_to_run(resolved))] * is_scheduled
        change["interrupt"] = is_scheduled and resolved.app["scheduler"]
    return change


def _drained(verb: Verb, before: Manifest, only: list[str] | None, keep_drain: bool, now: float) -> float | None:
    """A resume ends the later of a drain and a pause. So a deploy that pauses and resumes leaves a drain in place."""
    if verb == Verb.DRAIN and only:
        raise StokerError(
            f"A drain takes whole apps, and {only[0]} is a program. Nothing was changed. "
            f"Name {before['app']['name']}, or pause the program."
        )
    if verb == Verb.DRAIN and before["drained"] is None:
        return now
    ends = verb == Verb.RESUME and not only and not keep_drain and is_drain_latest(before)
    return None if ends else before["drained"]


def _updates(verb: Verb, resolved: ResolvedApp, found: Installed, drained: float | None) -> dict[str, ProgramUpdate]:
    app, only = resolved.app, found.chosen[resolved.app["name"]]
    programs = [program for program in resolved.programs if only is None or program.name in only]
    held = planning.operators_states(found.survey, app["name"])
    stopped = {name for name, state in held.items() if state == DesiredState.STOPPED}
    if verb == Verb.STOP:
        return {program.name: {"state": DesiredState.STOPPED} for program in programs}
    if verb == Verb.PAUSE:  # a daemon runs no jobs, and goes on unless it is named
        names = [program.name for program in programs if only or program.kind != Kind.DAEMON]
        return {name: {"state": DesiredState.STOPPED if name in stopped else DesiredState.PAUSED} for name in names}
    if verb == Verb.DRAIN:
        return {each.name: {"state": planning.desired_state(resolved, each, held, drained)} for each in programs}
    ends_drain = drained != found.survey["manifests"][app["name"]]["drained"]
    kept = {name: state for name, state in held.items() if ends_drain or state not in ENDS.get(verb, ())}
    return {
        program.name: {
            "state": planning.desired_state(resolved, program, kept, drained),
            "stopwaitsecs": program.stopwaitsecs,
            "guard": app["guard"] and program.kind != Kind.DAEMON,
        }
        for program in programs
        if verb != Verb.RESUME or program.name not in stopped
    }


def program_files(spec: ProgramSpec) -> list[File]:
    name, path = spec["name"], paths.program_file(spec["name"])
    file = files.read(path) or files.read(paths.set_aside_file(name))
    if file and f"\n[program:{name}]\n" in file["text"]:
        return with_spares(edited({**file, "path": path, "mode": 0o640, "owner": "root"}, spec), spec)
    if spec["state"] == DesiredState.RUNNING:
        raise StokerError(f"{path} is gone, or has lost its program. Nothing was changed. Run site, which writes it.")
    return []
