"""The first part of a change: check, install and write. No program is touched yet."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable

from ..host import accounts, files, packages, rollouts, services, tasks
from ..host.config import Config, load
from ..host.prepare import prepare_all, prepare_app
from ..model import paths
from ..model.change import Change
from ..model.errors import StokerError
from ..model.file import File
from ..model.ownership import ownership
from . import following, runtime_journal
from .transaction import Transaction


def write(change: Change, waiting: Callable[[str], None]) -> tuple[list[Transaction], Config]:
    shared: dict[str, File | None] = {**dict.fromkeys(change["remove"]), **{f["path"]: f for f in change["files"]}}
    for old in filter(None, map(files.read, shared)):
        if not ownership(old["path"], old["text"])[0]:
            raise StokerError(f"{old['path']} exists and was not written by the collection. Rename it.")
    had_code = os.path.isdir(paths.CODE)
    packages.install(change["packages"], waiting)
    prepare_all()
    config, owned = load(), files.by_app()
    transactions: list[Transaction] = []
    for app in change["apps"]:
        transactions.append(Transaction(app, change, config, transactions))
        transactions[-1].plan_files(owned.get(app["name"], {}))
    _refuse_clashes(change, config)
    try:
        for manifest in filter(None, (app["manifest"] for app in change["apps"])):
            accounts.create_user(manifest["app"]["user"])
            prepare_app(manifest)
        _refuse_unloadable(transactions)
        rollouts.announce(pair for each in transactions for pair in _touched(each))
        own = {path: file for each in transactions for path, file in each.files_to_write().items()}
        tasks.wait_for_handover(own)
        for each in (each for each in transactions if not tasks.commands(each.name)):
            tasks.forget(each.name)  # a scheduler that was stopped, as by a rollback, has not seen them go
        changed = files.put({**runtime_journal.record(shared, transactions), **shared, **own})
    except OSError as error:
        raise StokerError(f"{explain_os_error(error)} No program was changed.") from None
    finally:
        prepare_all()  # by the manifests that are now on disk, new or old
    for each in transactions:
        following.begin(each.change, each.before)
    if any(path.startswith(paths.CODE) for path in changed) and had_code:
        services.renew()
    services.start(change["services"], units_changed=any(path.startswith(paths.UNITS) for path in changed))
    return transactions, config


def _touched(transaction: Transaction) -> list[tuple[str, str]]:
    """The rollout runner narrows this at its first step."""
    groups = transaction.change["updates"] or transaction.journal.programs
    return [(transaction.name, paths.program_of_group(name)) for name in (rollouts.SERVICES, *groups)]


def explain_os_error(error: OSError) -> str:
    where = f" at {os.path.dirname(error.filename)}" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{where}. Free some space, and try again."
    return f"The server reported '{error.strerror}'{where}. Fix that, and try again."


def _refuse_clashes(change: Change, config: Config) -> None:
    """Supervisor merges sections of one name. The plan could not see others' sections if it had no Supervisor yet."""
    names = {name for app in change["apps"] if app["manifest"] for name in app["manifest"]["programs"]}
    names -= {name for app in change["apps"] for name in app["adopt"]}
    for section in config.foreign:
        if section.name in names:
            raise StokerError(
                f"{section.file} already has a program '{section.name}'. No program was changed. "
                "Run again with adopt: true on the app to take it over, or choose another name."
            )


def _refuse_unloadable(transactions: list[Transaction]) -> None:
    overlay = {path: file and file["text"] for each in transactions for path, file in each.wanted.items()}
    for broken in load(overlay).broken if overlay else []:
        raise StokerError(f"Supervisor could not load {broken['file']}: {broken['problem']}. No program was changed.")
