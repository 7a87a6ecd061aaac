"""Keep an app's verdict in step with a change, which holds the app's turn. Whoever planned it has validated."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path

from ..host import files, verdicts, versions
from ..model import paths
from ..model.change import AppChange, Change, RunState, changed_specs
from ..model.following import Caller, Deploy, Verdict, after_pass, after_rollout
from ..model.manifest import Manifest
from ..model.program import DesiredState


def begin(change: AppChange, before: Manifest | None) -> None:
    """Let workers start in the release that the change is about to start them in."""
    manifest, release, deploy = _followed(change["name"]), change["release"], change["deploy"]
    if not (manifest and release):
        return

    def begun(verdict: Verdict) -> Verdict:
        if deploy:
            passed = after_pass(verdict, deploy["version"], versions.moved_at(verdict["path"]))
            return {**passed, "unfinished": True, "moved_at": passed["moved_at"] * (deploy["caller"] != Caller.HOOK)}
        if not verdict["release"]:  # Following begins here. Workers from before it may be outdated.
            version = versions.read(release)
            return {**after_pass(verdict, version, 0), "rolled_out": version, "unfinished": bool(before)}
        if verdict["refusals"] or verdict["release"] != release:
            return after_pass(verdict, versions.read(release), 0)
        return verdict

    is_validated = change["manifest"] or any(
        s["state"] == DesiredState.RUNNING for s in changed_specs(change, manifest)
    )
    if deploy or is_validated:
        verdicts.update(manifest["app"], begun)


def end(change: AppChange) -> None:
    """A rollout that failed is over too: another would start the same workers."""
    if (manifest := _followed(change["name"])) and (deploy := change["deploy"]):
        verdicts.update(manifest["app"], lambda verdict: after_rollout(verdict, deploy, time.time()))


def note_state(change: Change, state: RunState) -> None:
    """For a hook of the same deploy, which waits for its turn meanwhile."""
    for app in change["apps"]:
        with contextlib.suppress(OSError):
            if app["deploy"] and state == RunState.WAITING_FOR_JOBS:
                files.write({"path": _note(app), "text": _mark(app["deploy"]), "mode": 0o600, "owner": "root"})
            else:
                Path(_note(app)).unlink()


def has_only_jobs_left(change: AppChange) -> bool:
    """The run that has the app's turn has done all that this change would, but for waiting."""
    if (deploy := change["deploy"]) and deploy["outdated"] is not None:
        with contextlib.suppress(OSError):
            return Path(_note(change)).read_text() == _mark(deploy)
    return False


def _note(change: AppChange) -> str:
    return f"{paths.RUN}/{change['name']}.finishing"


def _mark(deploy: Deploy) -> str:
    return ascii((deploy["version"]["release"], deploy["version"]["digest"]))


def _followed(name: str) -> Manifest | None:
    manifest = files.manifest(name)
    if manifest and manifest["app"]["follow_deploys"]:
        return manifest
    verdicts.forget(name)
    return None
