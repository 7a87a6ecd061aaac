"""What the audit's rules check."""

from __future__ import annotations

from dataclasses import dataclass

from ..model.audit import Discovery, FoundProgram, Installation
from .resolve import Program, ResolvedApp


@dataclass
class AuditedProgram:
    """One program, ready to be checked."""

    found: FoundProgram
    installation: Installation
    resolved: ResolvedApp  # the app, with the programs that run it in the same way
    program: Program
    host: Discovery

    @property
    def options(self) -> dict[str, str]:
        return self.found["arguments"]["options"]

    @property
    def noun(self) -> str:
        return "daemon" if self.found["daemon"] else "worker"


# The rules that hold for a daemon. The others are about queues and jobs.
DAEMON_RULES = (
    *("root-user", "command-invalid", "autorestart", "wrapper-parent", "log-shared", "log-writable", "release-pinned"),
    *("start-retries", "systemd-stop-limit", "running-differs", "supervisor-down", "key-unknown", "line-folded"),
    *("section-repeated", "user-missing", "php-missing", "not-deployed", "path-closed", "php-version", "boot-failed"),
    *("storage-unwritable", "daemon-command"),
)
