"""The end of each log of some programs. It needs no running Supervisor."""

from __future__ import annotations

from ..host import files, logs, masking
from ..model import paths
from ..plan.selection import Target
from .installed import choose


def tails(target: Target, lines: int) -> dict[str, list[str]]:
    """By path. A whole app has its scheduler's log too."""
    found, manifests = {}, files.manifests()
    for name, programs in choose(target, manifests).items():
        app = manifests[name]["app"]
        own = logs.files_of(app, programs or paths.program_names(app), scheduler=programs is None)
        hidden = masking.secrets(app)
        found.update({path: logs.tail(path, lines, hidden) for path in own})
    return found
