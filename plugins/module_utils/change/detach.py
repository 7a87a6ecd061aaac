"""Run a change apart from the SSH session that asked for it, so that a lost connection does not cut it short."""

from __future__ import annotations

import compileall
import contextlib
import fcntl
import json
import os
import time
import traceback
from functools import partial
from pathlib import Path

from ..host import files
from ..model import paths
from ..model.change import Change, Outcome, RunState, failure_of, outcome
from ..model.errors import StokerError
from .apply import apply
from .writing import explain_os_error

RUNS = Path(paths.RUN, "runs")
KEPT = 24 * 3600
INTERRUPTED = "The change was interrupted on the server. Run it again to complete it."


def start_and_follow(run: str, change: Change | None, seconds: float, wait: bool) -> Outcome:
    if change:
        start(run, change)
    return follow(run, seconds, wait)


def start(run: str, change: Change) -> None:
    """Starting the same run twice starts it once, so a request whose answer was lost can be sent again."""
    if (RUNS / f"{run}.alive").exists():
        return
    os.makedirs(paths.RUN, mode=0o700, exist_ok=True)
    RUNS.mkdir(exist_ok=True)
    for old in RUNS.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if old.stat().st_mtime < time.time() - KEPT:
                old.unlink()
    with open(RUNS / f"{run}.alive", "w") as alive:
        fcntl.flock(alive, fcntl.LOCK_EX)  # the child keeps it for as long as it lives
        _publish(run, outcome(RunState.WORKING))
        if not (child := os.fork()):
            try:
                if not os.fork():  # a caller that lives on is left no zombie
                    _work(run, change)
            finally:
                os._exit(0)
        os.waitpid(child, 0)


def _work(run: str, change: Change) -> None:
    os.setsid()
    os.chdir("/")
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    try:
        result = apply(change, partial(_publish, run))
    except Exception as error:
        result = outcome(RunState.DONE, failures=[failure_of(_explain(error))])
    _publish(run, result)
    if any(file["path"].startswith(paths.CODE) for file in change["files"]):
        with files.locked("config"):
            compileall.compile_dir(paths.CODE, quiet=2, force=True)  # later runs then start sooner


def _explain(error: Exception) -> str:
    if isinstance(error, StokerError):
        return str(error)
    if isinstance(error, OSError):
        return explain_os_error(error)
    return "".join([f"A fault in stoker.laravel: {type(error).__name__}\n", *traceback.format_tb(error.__traceback__)])


def _publish(run: str, state: Outcome) -> None:
    """The change goes on even if there is no room to tell of it."""
    with contextlib.suppress(OSError):
        draft = RUNS / f"{run}.draft"
        draft.write_text(json.dumps(state))
        draft.replace(RUNS / f"{run}.json")


def follow(run: str, seconds: float, wait: bool) -> Outcome:
    """The run's state when it ends, or after `seconds`. Without `wait`, once only running jobs are left."""
    began = time.monotonic()
    while True:
        try:
            ended = _ended(run)
            found: Outcome = json.loads((RUNS / f"{run}.json").read_text())
        except FileNotFoundError:
            raise StokerError(INTERRUPTED) from None
        if found["state"] == RunState.WAITING_FOR_JOBS and not wait:
            return {**found, "state": RunState.DONE}
        if found["state"] in (RunState.DONE, RunState.OUTDATED):
            return found
        if ended:
            raise StokerError(INTERRUPTED)
        if (waited := time.monotonic() - began) > seconds:
            return found
        time.sleep(0.01 if waited < 2 else 0.05)


def _ended(run: str) -> bool:
    with open(RUNS / f"{run}.alive") as alive:
        try:
            fcntl.flock(alive, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
