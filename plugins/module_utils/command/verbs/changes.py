"""validate, restart, pause, resume and drain."""

from __future__ import annotations

import os
import time
from dataclasses import asdict

from ...model.change import Outcome, RunState, Verb, outcome
from ...model.errors import StokerError
from ...model.finding import block, finding_of
from ...model.program import DesiredState
from ...operations import validate as validation
from ...operations.announce import announce
from ...operations.control import control
from ...operations.serving import serving
from ...plan.plan import Plan
from ...plan.unserved import Unserved
from ...report.changes import failures, refusal
from .. import access
from ..output import Exit, Stream
from ..session import Session

TELL_EVERY = 5  # seconds
SHOWN_WAITS = 10


def validate(session: Session) -> Exit:
    target, release = session.target(), session.given.release
    app = session.apps[session.chosen[0]]["app"]
    if release is not None:
        if not release:
            raise StokerError("RELEASE is empty. Give the release's folder, or leave it out for the live one.")
        release = os.path.join(session.request["folder"], release)
        release = release if session.caller.is_root else access.release_for(session.caller, app, release)
    plan = validation.validate(target, release)
    return told(session, plan, outcome(RunState.DONE), f"{app['name']}: {release or app['path']} is valid")


def restart(session: Session) -> Exit:
    return _control(session, Verb.DEPLOY, "restarted" if session.given.wait else "restarting", session.given.wait)


def pause(session: Session) -> Exit:
    if not session.caller.is_root:  # first, as the pause goes on if its caller leaves
        for app in (app for app in session.chosen if DesiredState.RUNNING in _states(session, app)):
            announce(app, f"{session.caller} is pausing {session.given.name}, which takes no job until it is resumed.")
    return _control(session, Verb.PAUSE, "paused")


def resume(session: Session) -> Exit:
    if session.given.name is None:
        session.require_root("resume the whole host; name an app or a program")
    for app in [] if session.caller.is_root and session.given.name in (None, *session.apps) else session.chosen:
        if session.apps[app]["drained"] is not None and DesiredState.PAUSED not in _states(session, app):
            raise StokerError(f"{app} is drained, which only root ends, with `queue-workers resume {app}`.")
    return _control(session, Verb.RESUME, "resumed")


def _states(session: Session, app: str) -> set[DesiredState]:
    programs = session.apps[app]["programs"]
    return {spec["state"] for name, spec in programs.items() if session.given.name in (app, name)}


def drain(session: Session) -> Exit:
    left = Unserved(serving(session.target()))  # only a playbook can ask the other hosts
    doubts = [f"unless another host serves it, {app} is left with none for: {left.work(app)}" for app in left.open]
    plan, result = control(Verb.DRAIN, session.target(), True, Progress(session))
    return told(session, plan, {**result, "warnings": doubts + result["warnings"]}, _done("drained", plan))


def _control(session: Session, verb: Verb, done: str, wait: bool = True) -> Exit:
    plan, result = control(verb, session.target(), wait, Progress(session))
    return told(session, plan, result, _done(done, plan))


def _done(done: str, plan: Plan) -> str:
    count = len(programs := plan.pending.programs)
    which = ", ".join(programs) if count <= SHOWN_WAITS else f"{count} programs"
    return f"{done}: {which}" if programs else "No program had to change"


class Progress:
    def __init__(self, session: Session) -> None:
        self.session, self.told = session, -float(TELL_EVERY)

    def __call__(self, waits: list[str]) -> None:
        if waits and time.monotonic() - self.told >= TELL_EVERY:
            self.told = time.monotonic()
            more = [f"and {len(waits) - SHOWN_WAITS} more"] * (len(waits) > SHOWN_WAITS)
            self.session.output.write(Stream.ERR, [*(f"waiting: {line}" for line in waits[:SHOWN_WAITS]), *more])


def told(session: Session, plan: Plan, result: Outcome, done: str) -> Exit:
    findings = session.findings(list(map(asdict, plan.findings)))
    refused = refusal(plan.findings, plan.consequence)
    problems = [refused] if refused else session.lines(failures(result))
    notes, warnings = session.lines(plan.notes + result["notes"]), session.lines(result["warnings"])
    data = {"programs": plan.pending.programs, "findings": findings, "notes": notes, "warnings": warnings}
    lines = [*block(map(finding_of, findings)), *(f"warning: {line}" for line in warnings), *notes]
    lines += [] if problems else [f"{done}."]
    return session.report(not problems, {**data, "error": "\n".join(problems) or None}, lines, problems)
