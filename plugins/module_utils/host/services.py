"""Supervisor, the watchdog and the scheduler as services, with systemd or without."""

from __future__ import annotations

import glob
import os
import signal

from ..model import paths
from ..model.survey import Service
from .procs import Proc, process_groups, send
from .system import has_systemd, run


def states() -> tuple[dict[str, Service], bool]:
    """The state of each service, and whether systemd has yet to read Supervisor's changed unit files."""
    if not has_systemd():
        names = {proc.name for members in process_groups().values() for proc in members}
        found: dict[str, Service] = {
            name: {"active": bool(_processes_of(name)), "enabled": True} for name in paths.OWN_SERVICES
        }
        found["supervisor"] = {"active": "supervisord" in names, "enabled": bool(glob.glob("/etc/rc2.d/S??supervisor"))}
        found["cron"] = {"active": "cron" in names, "enabled": True}
        return found, False
    units = ("supervisor", "cron", *paths.OWN_SERVICES, paths.DRAIN_UNIT)  # cron, for an app of format 1 or 2
    shown = run("systemctl", "show", "-p", "ActiveState,UnitFileState,NeedDaemonReload", *units).stdout.split("\n\n")
    return {
        name: {"active": "ActiveState=active" in unit, "enabled": "UnitFileState=enabled" in unit}
        for name, unit in zip(units, shown, strict=True)
    }, any("NeedDaemonReload=yes" in unit for name, unit in zip(units, shown, strict=True) if name != "cron")


def start(wanted: list[str], units_changed: bool) -> None:
    """Enable and start services. Without systemd our own are Supervisor programs, and are left out here."""
    found, stale = states()
    disabled = [name for name in wanted if not found[name]["enabled"]]
    inactive = [name for name in wanted if not found[name]["active"]]
    if not has_systemd():
        for name in disabled:
            run("update-rc.d", name, "enable")
        for name in (name for name in inactive if name not in paths.OWN_SERVICES):
            run("service", name, "start")
        return
    if disabled:
        run("systemctl", "enable", "--no-reload", *disabled)
    if stale or units_changed or disabled:
        run("systemctl", "daemon-reload")
    if awaited := [name for name in inactive if name != paths.DRAIN_UNIT]:
        run("systemctl", "start", *awaited)
    if paths.DRAIN_UNIT in inactive:  # it would wait for a store that is starting
        run("systemctl", "start", "--no-block", paths.DRAIN_UNIT)


def retire(units: list[str]) -> None:
    if has_systemd():
        for name in units:
            run("systemctl", "disable", "--now", "--no-reload", name, check=False)


def _has_unit(name: str) -> bool:
    return os.path.exists(paths.unit_file(name))


def _processes_of(service: str) -> list[Proc]:
    pythons = (proc for members in process_groups().values() for proc in members if proc.name.startswith("python"))
    return [proc for proc in pythons if paths.OWN_SERVICES[service] in proc.words and proc.uid() == 0]


def renew() -> None:
    """Have the watchdog and the scheduler load their new code, if they run."""
    if has_systemd():
        run("systemctl", "try-restart", *filter(_has_unit, paths.OWN_SERVICES), check=False)
        return
    for proc in (proc for name in paths.OWN_SERVICES for proc in _processes_of(name)):
        send(proc.pid, signal.SIGTERM)  # Supervisor starts it again
