"""Keep an app's verdict in step with a change, which holds the app's turn. Whoever planned it has validated."""

from __future__ import annotations

import time

from ..host import files, verdicts, versions
from ..model.change import AppChange, changed_specs
from ..model.following import Caller, Verdict, after_pass, after_rollout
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


def _followed(name: str) -> Manifest | None:
    manifest = files.manifest(name)
    if manifest and manifest["app"]["follow_deploys"]:
        return manifest
    verdicts.forget(name)
    return None
