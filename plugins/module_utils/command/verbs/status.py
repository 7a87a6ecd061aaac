"""status."""

from __future__ import annotations

from ...host import files
from ...model.errors import StokerError
from ...operations.recent import recent_status
from ...report.screen import screen
from ..output import Exit
from ..session import Session


def status(session: Session) -> Exit:
    given, only = session.given, []
    names = files.provisioned() if session.caller.is_root else list(session.apps)
    if given.name in names:
        names = [given.name]
    elif given.name is not None:
        only, names = session.target()["only"], session.chosen
    if not names:
        raise StokerError("No app is provisioned on this host. Run site first.")
    apps = recent_status({name: session.apps.get(name) for name in names}, only, given.fresh)
    for app in apps:
        app["findings"] = session.findings(app["findings"])
    healthy = bool(apps) and all(app["healthy"] for app in apps)
    lines = [] if given.json else screen(apps, None if given.all else session.request["rows"])
    return session.report(healthy, {"healthy": healthy, "apps": apps}, lines)
