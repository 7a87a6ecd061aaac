"""Carry out a change on a server: prepare, check, write, roll out, prove."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .. import layout
from ..model import AppChange, Change, File, StokerError
from . import accounts, files, system
from .config import Config, load
from .daemon import Daemon
from .drain import Drainer
from .rollout import Rollout, View
from .survey import runtime
from .transaction import Transaction

Tell = Callable[[list[str], bool], None]  # what is waited for, and whether that is only running jobs
DAEMON_START = 30
INTERRUPT_LIMIT = 30


def apply(change: Change, tell: Tell) -> tuple[list[str], list[str]]:
    """Returns notes and failures. Runs that share an app take turns; all runs take turns at Supervisor's config."""
    os.umask(0o022)
    with contextlib.ExitStack() as locks:
        for name in sorted(app["name"] for app in change["apps"]):
            waiting = [f"{name}: another run is changing this app"]
            locks.enter_context(files.locked(f"app-{name}", partial(tell, waiting, False)))
        with files.locked("config"):
            tell(["packages, users and files"], False)
            transactions, config = _write(change)
            daemon = _connect(config)
            stale = daemon.reread() if transactions else set()
        drainer, view = Drainer(daemon), View(daemon)
        for transaction in transactions:
            transaction.begin(stale, drainer, view)
        notes = [note for app in change["apps"] if app["interrupt"] for note in _interrupt(app["name"], config)]
        _roll_out(transactions, drainer, change["wait"], tell)
        for transaction in transactions:
            transaction.finish()
    notes += [note for transaction in transactions for note in transaction.notes] + _waits(transactions)
    return notes, [line for transaction in transactions for line in transaction.failures]


def _write(change: Change) -> tuple[list[Transaction], Config]:
    shared: dict[str, File | None] = {
        **dict.fromkeys(change["remove"]),
        **{file["path"]: file for file in change["files"]},
    }
    for old in filter(None, map(files.read, shared)):
        if not layout.ownership(old["path"], old["text"])[0]:
            raise StokerError(f"{old['path']} exists and was not written by the collection. Rename it.")
    system.install(change["packages"])
    for app in change["apps"]:
        _prepare(app)
    config, owned = load(), files.by_app()
    transactions: list[Transaction] = []
    overlay: dict[str, str | None] = {}
    for app in change["apps"]:
        transactions.append(Transaction(app, owned.get(app["name"], {}), config, transactions))
        overlay.update({path: file["text"] if file else None for path, file in transactions[-1].wanted.items()})
    _refuse_clashes(change, config)
    for broken in load(overlay).broken if overlay else []:
        raise StokerError(f"Supervisor could not load {broken['file']}: {broken['problem']}. No program was changed.")
    changed = files.put(shared)
    for transaction in transactions:
        transaction.write()
    system.start(change["services"], layout.DROP_IN in changed)
    return transactions, config


def _refuse_clashes(change: Change, config: Config) -> None:
    """Supervisor merges sections of one name. The plan could not see others' sections if it had no Supervisor yet."""
    names = {layout.program_of(file["path"]) for app in change["apps"] for file in app["files"]}
    names -= {name for app in change["apps"] for name in app["adopt"]}
    for section in config.foreign:
        if section.name in names:
            raise StokerError(
                f"{section.file} already has a program '{section.name}'. No program was changed. "
                "Run again with adopt: true on the app to take it over, or choose another name."
            )


def _prepare(app: AppChange) -> None:
    if not app["user"]:
        return
    system.create_user(app["user"])
    who = accounts.account(app["user"])
    if not who or who["uid"] == 0:
        raise StokerError(f"The user '{app['user']}' is missing or is root.")
    if app["log_dir"]:
        os.makedirs(app["log_dir"], exist_ok=True)
        os.chown(app["log_dir"], 0, who["gid"])
        os.chmod(app["log_dir"], accounts.LOG_MODE)
    if app["scheduler_log"]:
        Path(app["scheduler_log"]).touch(0o640)
        os.chown(app["scheduler_log"], who["uid"], who["gid"], follow_symlinks=False)


def _connect(config: Config) -> Daemon:
    daemon, deadline = Daemon(config), time.monotonic() + DAEMON_START
    while not daemon.answers():
        if time.monotonic() > deadline:
            raise StokerError("Supervisor does not answer. See `supervisorctl status` and /var/log/supervisor.")
        time.sleep(0.05)
    daemon.raise_descriptors()
    return daemon


def _interrupt(name: str, config: Config) -> list[str]:
    """End a schedule:run that is repeating sub-minute tasks with the old code."""
    manifest = files.manifest(name)
    php = manifest and runtime(manifest["app"], manifest["app"]["path"], config.environment)
    ending = php.run(["artisan", "schedule:interrupt"], INTERRUPT_LIMIT) if php else ""
    return (
        [f"{name}: schedule:interrupt failed ({ending}), so old tasks may run until the minute ends"] if ending else []
    )


def _roll_out(transactions: list[Transaction], drainer: Drainer, wait: bool, tell: Tell) -> None:
    daemon = drainer.daemon
    while True:
        began, view = time.monotonic(), View(daemon)
        for transaction in transactions:
            transaction.step(view)
            if transaction.must_restore:
                with files.locked("config"):
                    transaction.restore()
                    transaction.begin(daemon.reread(), drainer, View(daemon))
        rollouts = [rollout for transaction in transactions for rollout in transaction.rollouts]
        _hand_over([rollout for rollout in rollouts if rollout.wants_handover(view.now)], daemon)
        settled = all(rollout.settled for rollout in rollouts)
        if all(rollout.done or (not wait and settled and rollout.self_finishing) for rollout in rollouts):
            return
        tell(_waits(transactions), settled and not any(transaction.failures for transaction in transactions))
        drainer.pause(time.monotonic() - began)


def _hand_over(rollouts: list[Rollout], daemon: Daemon) -> None:
    """Start a copy of each program under another name. Its file goes at once, so no reboot brings it back."""
    if not rollouts:
        return
    copies: dict[str, File | None] = {}
    for rollout in rollouts:
        name, text = rollout.goal.name, rollout.goal.text or ""
        rollout.handover = next(
            group
            for number in range(1, len(rollout.other_handovers) + 2)
            if (group := f"{name}{layout.HANDOVER}{number}") not in rollout.other_handovers
        )
        rollout.starting = True
        path = layout.program_file(rollout.handover)
        text = text.replace(f"[program:{name}]", f"[program:{rollout.handover}]", 1)
        text = text.replace(f"file {name}.conf", f"file {rollout.handover}.conf", 1)
        copies[path] = {"path": path, "text": text, "mode": 0o600, "owner": "root"}
    with files.locked("config"):
        try:
            files.put(copies)
            daemon.reread()
            for rollout in rollouts:
                daemon.add(rollout.handover or "")
        finally:
            files.put(dict.fromkeys(copies))


def _waits(transactions: list[Transaction]) -> list[str]:
    lines = []
    for rollout in (rollout for transaction in transactions for rollout in transaction.rollouts):
        waited = time.monotonic() - rollout.began
        for process in rollout.busy:
            lines.append(
                f"{process['group']}:{process['name']} (pid {process['pid']}) is finishing its job ({waited:.0f} s)"
            )
        if rollout.starting and not rollout.busy:
            lines.append(f"{rollout.goal.name} is starting")
    return lines
