"""Run failed_jobs.php in each app, as its user."""

from __future__ import annotations

import os
from typing import Any

from ..host import files, masking
from ..host.config import load
from ..host.php import runtime
from ..model.errors import StokerError

GRACE = 60  # the script stops by itself at its time limit, between two jobs
SHOWN = 160


def ask_apps(request: dict[str, Any]) -> dict[str, Any]:
    inherited = load().environment
    return {name: _ask(name, request["script"], asked, inherited) for name, asked in request["apps"].items()}


def _ask(name: str, script: str, asked: dict[str, Any], inherited: dict[str, str]) -> dict[str, Any]:
    manifest = files.manifest(name)
    php = manifest and runtime(manifest["app"], os.path.realpath(manifest["app"]["path"]), inherited)
    if not manifest or not php:
        raise StokerError(f"{name} cannot be run on this host. The validate playbook tells why.")
    finding = asked["action"] == "find"
    answer = php.ask(script, asked, asked["seconds"] + (0 if finding else GRACE))
    result: dict[str, Any] | None = answer.get("found" if finding else "outcome")
    if result is None:
        raise StokerError(
            f"{name}: the failed jobs cannot be {'read' if finding else 'changed'}: {answer.get('error')}.\n"
            "The status playbook tells whether the app boots and its stores answer."
        )
    hidden = masking.secrets(manifest["app"])
    for job in result.get("jobs", []):
        job.update({key: masking.scrub(job[key], hidden)[:SHOWN] for key in ("job", "exception")})
    return result
