"""Each followed app's verdict: saved for root, and in short for its launchers, which choose their release by it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from ..model import paths
from ..model.app import App
from ..model.following import Verdict, for_launcher, no_verdict
from . import files, saved_state
from .procs import uptime
from .saved_state import Topic


def load(app: App) -> Verdict:
    found: Verdict | None = saved_state.load(app["name"], Topic.VERDICT)
    return found if found and found["path"] == app["path"] and app["follow_deploys"] else no_verdict(app["path"])


def update(app: App, changed: Callable[[Verdict], Verdict]) -> None:
    """Nothing is written for an app that has since been removed or moved, or that no longer follows."""
    name = app["name"]
    with files.locked("verdicts"):
        manifest = files.manifest(name)
        if manifest and manifest["app"]["follow_deploys"] and manifest["app"]["path"] == app["path"]:
            verdict = changed(load(manifest["app"]))
            saved_state.save(name, Topic.VERDICT, verdict, on_disk=True)
            _tell_launchers(name, for_launcher(verdict))


def forget(name: str) -> None:
    with files.locked("verdicts"):
        saved_state.discard(name, Topic.VERDICT)
        _tell_launchers(name, None)


def _tell_launchers(app: str, text: str | None) -> None:
    """With no room for it they get none, which is better than one that no longer holds."""
    path = paths.verdict_file(app)
    try:
        files.put({path: {"path": path, "text": text, "mode": 0o644, "owner": "root"} if text else None})
    except OSError:
        files.put({path: None})


def tell_alive() -> None:
    """A launcher waits for a verdict only while someone is there to give it. This is written in place."""
    with (
        contextlib.suppress(OSError),
        open(os.open(paths.FOLLOWER_TICK, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file,
    ):
        file.write(b"%20d\n" % (100 * uptime()))
