"""Debian's packages."""

from __future__ import annotations

import re
import subprocess
import time
from collections.abc import Callable

from ..model.errors import StokerError
from .system import checked, run

PACKAGES = ("supervisor", "procps")
APT = ["apt-get", "-y", "-q", "-o", "DPkg::Lock::Timeout=0", "-o", "Dpkg::Options::=--force-confold"]
APT_PATIENCE = 900
_LOCKED = re.compile(r"Could not get lock (\S+?)\.?\s(?:It is held by (process .*))?|locked by another process")


def installed() -> list[str]:
    lines = run("dpkg-query", "-W", "-f", "${Package} ${db:Status-Status}\n", *PACKAGES, check=False).stdout
    return [line.split()[0] for line in lines.splitlines() if line.endswith(" installed")]


def install(packages: list[str], waiting: Callable[[str], None] = lambda _: None) -> None:
    """`waiting` is told which lock is in the way."""
    missing = sorted(set(packages) - set(installed()))
    command = [*APT, "--no-install-recommends", "install", *missing]
    deadline = time.monotonic() + APT_PATIENCE
    if missing and _once_unlocked(command, deadline, waiting).returncode:
        _once_unlocked([*APT, "update"], deadline, waiting)  # the index may be stale; one dead source need not matter
        _once_unlocked(["dpkg", "--configure", "-a"], deadline, waiting)  # a run may have been killed inside dpkg
        checked(_once_unlocked(command, deadline, waiting))


def _once_unlocked(
    command: list[str], deadline: float, waiting: Callable[[str], None]
) -> subprocess.CompletedProcess[str]:
    """By itself apt can wait for dpkg's locks, but not for those of its lists and its archives."""
    while (done := run(*command, check=False)).returncode and (locked := _LOCKED.search(done.stderr)):
        held = f"{locked[2] or 'another process'} holds {locked[1] or 'the lock of dpkg'}"
        if time.monotonic() > deadline:
            raise StokerError(
                f"No package could be installed for {APT_PATIENCE} s: {held}. No program was changed. "
                "Run the playbook again when that process has ended."
            )
        waiting(f"apt: {held}")
        time.sleep(1)
    return done
