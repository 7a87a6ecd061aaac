"""logs."""

from __future__ import annotations

import json
import os

from ...operations.logs import Following, tails
from ..output import Exit, Stream
from ..session import Session

LOOK_EVERY = 0.2


def logs(session: Session) -> Exit:
    if not session.given.follow:
        count = session.given.lines
        found = tails(session.target(), count) if count else {}
        return session.report(True, {"logs": found}, _labelled(found), [] if any(found.values()) else ["No lines."])
    following = Following(session.given.lines)
    while True:
        found = following.new_lines(session.target())
        as_json = (json.dumps({"log": path, "line": line}) for path, lines in found.items() for line in lines)
        if found:
            session.output.write(Stream.OUT, as_json if session.given.json else _labelled(found))
        session.output.wait(LOOK_EVERY)


def _labelled(found: dict[str, list[str]]) -> list[str]:
    return [f"{os.path.basename(path).removesuffix('.log')} | {line}" for path, own in found.items() for line in own]
