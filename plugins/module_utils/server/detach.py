"""Run a change apart from the SSH session that asked for it, so that a lost connection does not cut it short."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import time
import traceback
from pathlib import Path
from typing import Any

from .. import layout
from ..model import Change, StokerError
from .apply import apply

RUNS = Path(layout.RUN, "runs")
KEPT = 24 * 3600
INTERRUPTED = "The change was interrupted on the server. Run the playbook again to complete it."


def start(run: str, change: Change) -> None:
    """Starting the same run twice starts it once, so a request whose answer was lost can be sent again."""
    if (RUNS / f"{run}.alive").exists():
        return
    os.makedirs(layout.RUN, mode=0o700, exist_ok=True)
    RUNS.mkdir(exist_ok=True)
    for old in RUNS.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - KEPT:
                old.unlink()
    with open(RUNS / f"{run}.alive", "w") as alive:
        fcntl.flock(alive, fcntl.LOCK_EX)  # the child keeps it for as long as it lives
        _publish(run, waiting=[])
        if os.fork() == 0:
            try:
                _work(run, change)
            finally:
                os._exit(0)


def _work(run: str, change: Change) -> None:
    os.setsid()
    os.chdir("/")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    try:
        notes, failures = apply(change, lambda waiting, settled: _publish(run, waiting=waiting, settled=settled))
    except (StokerError, OSError) as error:
        notes, failures = [], str(error).splitlines()
    except Exception as error:
        notes, failures = (
            [],
            [f"A fault in stoker.laravel: {type(error).__name__}", *traceback.format_tb(error.__traceback__)],
        )
    _publish(run, done=True, notes=notes, failures=failures)


def _publish(run: str, **state: Any) -> None:
    draft = RUNS / f"{run}.draft"
    draft.write_text(json.dumps(state))
    draft.replace(RUNS / f"{run}.json")


def follow(run: str, seconds: float, wait: bool) -> dict[str, Any]:
    """The run's state when it ends, or after `seconds`. Without `wait`, once only running jobs are left."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            ended = _ended(run)
            state: dict[str, Any] = json.loads((RUNS / f"{run}.json").read_text())
        except FileNotFoundError:
            raise StokerError(INTERRUPTED) from None
        if state.get("settled") and not wait:
            return {"done": True, "notes": state["waiting"], "failures": []}
        if ended and not state.get("done"):
            raise StokerError(INTERRUPTED)
        if state.get("done") or time.monotonic() > deadline:
            return state
        time.sleep(0.05)


def _ended(run: str) -> bool:
    with open(RUNS / f"{run}.alive") as alive:
        try:
            fcntl.flock(alive, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
