"""Find a Supervisor that is not the system's package."""

from __future__ import annotations

import contextlib
import glob
import os
import re
from pathlib import Path

from ..model import paths
from .procs import Proc, process_groups

PACKAGED_SUPERVISORD = "/usr/bin/supervisord"
PIP_SUPERVISORD = "/usr/local/bin/supervisord"
BOOT_FILES = (f"{paths.UNITS}/*.wants/*.service", paths.unit_file("supervisor"), "/etc/rc2.d/S??supervisor*")
_STARTS_SUPERVISORD = re.compile(r"^\s*(?:ExecStart|DAEMON)=.*?(/[^\s\"']*/supervisord)(?![^\s\"'])", re.M)


def signs(packaged: bool) -> list[str]:
    """Each sign of a Supervisor that is not the system's package, as a clause. `packaged`: that one is installed."""
    own = {PACKAGED_SUPERVISORD} if packaged else set()
    found = [
        f"{program} runs as process {proc.pid}"
        for members in process_groups().values()
        for proc in members
        if (program := _supervisord_of(proc)) and os.path.realpath(program) not in own
    ]
    for file in sorted({os.path.realpath(file) for pattern in BOOT_FILES for file in glob.glob(pattern)}):
        with contextlib.suppress(OSError):
            started = _STARTS_SUPERVISORD.findall(Path(file).read_text(errors="replace"))
            found += [f"{file} starts {program}" for program in started if program != PACKAGED_SUPERVISORD]
    if not found and not packaged and os.path.exists(PIP_SUPERVISORD):
        found.append(f"{PIP_SUPERVISORD} is installed")
    return found


def _supervisord_of(proc: Proc) -> str | None:
    """The supervisord that a process runs. One in a container has more than one id, and is not this host's."""
    if proc.name.startswith(("python", "supervisord")):
        for word in (word for word in proc.words[:3] if re.search(r"(^|/|supervisor\.)supervisord$", word)):
            with contextlib.suppress(OSError):
                return None if re.search(r"NSpid:\t\d+\t", Path(f"/proc/{proc.pid}/status").read_text()) else word
    return None
