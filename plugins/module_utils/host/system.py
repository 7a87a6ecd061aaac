"""The operating system: its release, and how its commands are run."""

from __future__ import annotations

import os
import platform
import subprocess
from collections.abc import Mapping

from ..model import paths
from ..model.errors import StokerError

OLDEST_UBUNTU = "22.04"
OLDER_UBUNTU_BASES = ("trusty", "xenial", "bionic", "focal")  # a derivative has version numbers of its own
# needrestart would restart Supervisor, and with it every worker, from inside apt.
ENVIRONMENT = {
    "PATH": paths.PATH,
    "LC_ALL": "C.UTF-8",
    "DEBIAN_FRONTEND": "noninteractive",
    "NEEDRESTART_SUSPEND": "1",
}


def run(*command: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    proxies = {name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")}
    done = subprocess.run(
        command,
        env={**proxies, **ENVIRONMENT},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    return checked(done) if check else done


def checked(done: subprocess.CompletedProcess[str]) -> subprocess.CompletedProcess[str]:
    if done.returncode:
        from .masking import scrub  # which needs the accounts, and they need this file

        said = scrub(done.stderr or done.stdout, [])  # the address of a proxy or a mirror may hold a password
        raise StokerError(f"`{' '.join(done.args)}` failed:\n{said[-2000:]}")
    return done


def release() -> tuple[str, bool]:
    """The system's name, and whether it is supported."""
    try:
        found = platform.freedesktop_os_release()
    except OSError:
        return platform.system(), False
    return f"{found['NAME']} {found.get('VERSION_ID', '')}".strip(), is_supported(found)


def is_supported(os_release: Mapping[str, str]) -> bool:
    """Debian, Ubuntu and what derives from them. Too old a Debian is known by its Python."""
    if os_release["ID"] == "ubuntu":
        return os_release.get("VERSION_ID", OLDEST_UBUNTU) >= OLDEST_UBUNTU
    family = {os_release["ID"], *os_release.get("ID_LIKE", "").split()}
    return bool(family & {"debian", "ubuntu"}) and os_release.get("UBUNTU_CODENAME") not in OLDER_UBUNTU_BASES


def has_systemd() -> bool:
    return os.path.isdir("/run/systemd/system")
