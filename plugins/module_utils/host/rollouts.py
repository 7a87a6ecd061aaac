"""Which programs a run is changing right now. What a run has written counts only while its process lives."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from ..model import paths
from .procs import read_process

SERVICES = ""  # in place of a program: the run is starting the services that the app needs


def announce(changing: Iterable[tuple[str, str]]) -> None:
    """Each is an app and a program. This replaces what the run has said before."""
    file, own = Path(paths.RUN, f"{os.getpid()}.rollouts"), read_process(os.getpid())
    with contextlib.suppress(OSError):  # the change goes on with no room to tell of it
        if own and (pairs := sorted(changing)):
            file.with_suffix(".draft").write_text(json.dumps([own.started, pairs]))
            file.with_suffix(".draft").replace(file)
        else:
            file.unlink()


def under_way() -> set[tuple[str, str]]:
    found: set[tuple[str, str]] = set()
    for file in Path(paths.RUN).glob("*.rollouts"):
        with contextlib.suppress(OSError, ValueError, TypeError):
            started, pairs = json.loads(file.read_text())
            if (run := read_process(int(file.stem))) and run.started == started:
                found.update((app, program) for app, program in pairs)
    return found
