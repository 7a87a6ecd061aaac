"""Carry out a change on a server: take a turn, write, roll out, and go back if that fails."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable

from ..host import files, tasks
from ..host.php import release_at
from ..model.change import AppChange, Change, Operation, Outcome, RunState, outcome
from ..model.file import FoundFile
from ..model.ownership import fingerprint
from . import draining, following, removal
from .rollout_runner import RolloutRunner
from .writing import write

Tell = Callable[[Outcome], None]
LOOK_EVERY = 0.2  # at the run that has the turn


def apply(change: Change, tell: Tell) -> Outcome:
    """Runs that share an app take turns; all runs take turns at Supervisor's config."""
    os.umask(0o022)
    began = time.time()
    with contextlib.ExitStack() as locks:
        if not _take_turn(change, locks, tell):
            return outcome(RunState.OUTDATED)
        following.note_state(change, RunState.WORKING)  # a run that was killed may have left another
        locks.callback(following.note_state, change, RunState.DONE)
        with files.locked("config"):
            tell(outcome(RunState.WORKING, ["packages, users and files"]))
            transactions, config = write(change, lambda line: tell(outcome(RunState.WORKING, [line])))
        for app in (app for app in change["apps"] if app["interrupt"]):
            tasks.interrupt(app["name"])
        runner = RolloutRunner(change, transactions, config, _noting(change, tell))
        result = runner.roll_out()
        for app in change["apps"]:
            following.end(app)
        if change["uninstall"] and not result["failures"]:
            with files.locked("config"):
                result["notes"][:0] = removal.uninstall()
    drained = [app["name"] for app in change["apps"] if app["drains"] and not result["failures"]]
    result["failures"] += draining.wait_for_tasks(drained, lambda lines: tell(outcome(RunState.WORKING, lines)))
    return {**result, "warnings": result["warnings"] + runner.kills(began)}


def _noting(change: Change, tell: Tell) -> Tell:
    noted = RunState.WORKING

    def note_and_tell(result: Outcome) -> None:
        nonlocal noted
        if result["state"] != noted:
            following.note_state(change, noted := result["state"])
        tell(result)

    return note_and_tell


def _take_turn(change: Change, locks: contextlib.ExitStack, tell: Tell) -> bool:
    """Lock the apps. False if the server may no longer be as the plan found it, so that a new plan is needed."""
    waited = False
    for name in sorted(app["name"] for app in change["apps"]):
        try:
            locks.enter_context(files.locked(f"app-{name}", wait=False))
        except BlockingIOError:
            while files.is_locked(f"app-{name}"):
                is_calm = all(map(following.has_only_jobs_left, change["apps"]))
                state = RunState.WAITING_FOR_JOBS if is_calm else RunState.WORKING
                tell(outcome(state, [f"{name}: another run is changing this app"]))
                if change["wait"] or is_calm:
                    break
                time.sleep(LOOK_EVERY)
            locks.enter_context(files.locked(f"app-{name}"))
            waited = True
    found = {path: files.described(file) for owned in files.by_app().values() for path, file in owned.items()}
    return not waited and all(_is_as_planned(app, found) for app in change["apps"])


def _is_as_planned(app: AppChange, found: dict[str, FoundFile]) -> bool:
    if app["fingerprint"] != fingerprint(found, app["name"]):
        return False
    manifest = app["manifest"] or files.manifest(app["name"])
    return app["operation"] == Operation.REMOVE or not manifest or release_at(manifest["app"]["path"]) == app["release"]
