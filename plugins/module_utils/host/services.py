"""Supervisor, cron and the watchdog as services, with systemd or without."""

from __future__ import annotations

import glob
import signal

from ..model import paths
from ..model.survey import Service
from .procs import Proc, process_groups, send
from .system import has_systemd, run

SERVICES = ("supervisor", "cron")


def states() -> tuple[dict[str, Service], bool]:
    """The state of each service, and whether systemd has yet to read Supervisor's changed unit files."""
    if not has_systemd():
        names = {proc.name for members in process_groups().values() for proc in members}
        found: dict[str, Service] = {
            name: {"active": bool(names & {name, f"{name}d"}), "enabled": bool(glob.glob(f"/etc/rc2.d/S??{name}"))}
            for name in SERVICES
        }
        return {**found, paths.WATCHDOG: {"active": bool(_watchdogs()), "enabled": True}}, False
    units = (*SERVICES, paths.WATCHDOG, paths.DRAIN_UNIT)
    shown = run("systemctl", "show", "-p", "ActiveState,UnitFileState,NeedDaemonReload", *units).stdout.split("\n\n")
    return {
        name: {"active": "ActiveState=active" in unit, "enabled": "UnitFileState=enabled" in unit}
        for name, unit in zip(units, shown, strict=True)
    }, any("NeedDaemonReload=yes" in unit for name, unit in zip(units, shown, strict=True) if name != "cron")


def start(wanted: list[str], units_changed: bool) -> None:
    """Enable and start services. Without systemd the watchdog is a Supervisor program, and is left out here."""
    found, stale = states()
    disabled = [name for name in wanted if not found[name]["enabled"]]
    inactive = [name for name in wanted if not found[name]["active"]]
    if not has_systemd():
        for name in disabled:
            run("update-rc.d", name, "enable")
        for name in (name for name in inactive if name != paths.WATCHDOG):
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


def _watchdogs() -> list[Proc]:
    pythons = (proc for members in process_groups().values() for proc in members if proc.name.startswith("python"))
    return [proc for proc in pythons if paths.WATCHDOG_MODULE in proc.words and proc.uid() == 0]


def renew_watchdog() -> None:
    """Have a running watchdog load its new code."""
    if has_systemd():
        run("systemctl", "try-restart", paths.WATCHDOG, check=False)
        return
    for proc in _watchdogs():
        send(proc.pid, signal.SIGTERM)  # Supervisor starts it again
