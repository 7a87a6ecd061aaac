"""The shared files that a change replaced, kept on disk until a run has ended on the new ones."""

from __future__ import annotations

import json
import os
from pathlib import Path

from ..host import files, services
from ..model import paths
from ..model.file import File
from ..model.ownership import digest, ownership
from .transaction import Transaction

Files = dict[str, File | None]


def record(shared: Files, transactions: list[Transaction]) -> Files:
    """The journal, if the change replaces what apps run on. What an unfinished run noted is older, and stays."""
    replaced = {path: old for path, file in shared.items() if (old := files.read(path)) != file}
    if not (transactions and os.path.exists(paths.LAUNCHER) and any(path.startswith(paths.LIB) for path in replaced)):
        return {}
    text = json.dumps({"previous": replaced | previous(transactions), "apps": _apps_once_undone(transactions)})
    return {paths.RUNTIME_JOURNAL: {"path": paths.RUNTIME_JOURNAL, "text": text, "mode": 0o600, "owner": "root"}}


def previous(transactions: list[Transaction]) -> Files:
    """Nothing, if an app would keep a file that was written since: that may need the new runtime."""
    journal = json.loads(files.text_of(paths.RUNTIME_JOURNAL) or "{}")
    return dict(journal["previous"]) if journal and journal["apps"] == _apps_once_undone(transactions) else {}


def _apps_once_undone(transactions: list[Transaction]) -> str:
    """A digest of all apps' files, as they would be if these transactions went back."""
    found: Files = {file["path"]: file for file in files.everything() if paths.HANDOVER not in file["path"]}
    found |= {path: file for each in transactions for path, file in each.journal.previous.items()}
    texts = sorted((path, file["text"]) for path, file in found.items() if file and ownership(path, file["text"])[1])
    return digest(repr(texts))


def restore(old: Files) -> None:
    units = (*paths.OWN_SERVICES, paths.DRAIN_UNIT)
    services.retire([name for name in units if not old.get(paths.unit_file(name), True)])  # the old runtime had none
    files.put(old)
    close()
    services.start([], units_changed=True)
    services.renew()


def close() -> None:
    Path(paths.RUNTIME_JOURNAL).unlink(missing_ok=True)
