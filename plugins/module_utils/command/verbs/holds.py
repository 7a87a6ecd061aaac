"""scale and silence."""

from __future__ import annotations

from ...model.search import utc
from ...operations import scale as scaling
from ...operations import silence as silencing
from ...report.table import duration
from ..output import Exit
from ..session import Session
from .changes import Progress, told


def scale(session: Session) -> Exit:
    given = session.given
    plan, result = scaling.scale(given.name, given.processes, given.seconds, Progress(session))
    lasts = f"for {duration(given.seconds)}, or " if given.seconds else ""
    return told(session, plan, result, f"{given.name} is scaled to {given.processes} {lasts}until the next site")


def silence(session: Session) -> Exit:
    app, seconds = session.given.name, session.given.seconds
    until = silencing.silence(app, seconds)
    line = f"{app}: alerts are held back until {utc(until)} UTC." if seconds else f"{app}: alerts go out again."
    return session.report(True, {"app": app, "until": until}, [line])
