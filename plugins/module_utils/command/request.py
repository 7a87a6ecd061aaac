"""What the command sends to the listener: one line of JSON. Each line of the answer has output, or the exit status."""

from __future__ import annotations

import json
from typing import TypedDict

from ..model.errors import StokerError
from ..model.shape import fits

COMPLETE = "--complete"  # the first word when bash asks what could come next
MOST_BYTES = 64 * 1024
EXIT = "exit"
WAITING = "waiting"  # for more of a log, which is the moment to see whether anybody still reads


class Request(TypedDict):
    """It says nothing of who asks."""

    words: list[str]
    folder: str  # where a relative path starts
    rows: int  # of the screen


def line_of(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def read_request(line: bytes) -> Request:
    if len(line) > MOST_BYTES:
        raise StokerError(f"The request is over the limit of {MOST_BYTES >> 10} kB. Nothing was changed.")
    try:
        request: Request = json.loads(line)
        if fits(request, Request) and "\0" not in (text := "".join([*request["words"], request["folder"]])):
            text.encode()
            return {"words": request["words"], "folder": request["folder"], "rows": int(request["rows"])}
    except (ValueError, OverflowError, RecursionError):
        pass
    raise StokerError("The request is malformed, or its text is not UTF-8. Nothing was changed.")
