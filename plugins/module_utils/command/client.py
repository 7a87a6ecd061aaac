"""Hand a request to the listener, and pass its answer on."""

from __future__ import annotations

import contextlib
import json
import socket
import time
from collections.abc import Iterator
from typing import Any

from ..model import paths
from .output import Exit, Output, Stream
from .request import COMPLETE, EXIT, WAITING, Request, line_of

RESTART_TAKES = 5  # seconds, for which the watchdog may be away
GREETING_TAKES = 30  # by then systemd has replaced a watchdog that hangs
DOWN = f"The service {paths.WATCHDOG} does not answer, and only root's commands work without it. Nothing was changed."
CUT_OFF = f"The service {paths.WATCHDOG} ended before the command did. See `queue-workers status`, and try again."


def ask(request: Request, output: Output, as_json: bool) -> int:
    """A request that got no further than the listener has no report, so the one in JSON is made here."""
    last = {stream: list[str]() for stream in Stream}
    for message in _answer(request):
        if EXIT in message:
            break
        if WAITING in message:
            output.wait(0)
        for stream in (stream for stream in Stream if message.get(stream)):
            last[stream] = message[stream]
            output.write(stream, last[stream])
    if as_json and message[EXIT] and not last[Stream.OUT]:
        output.write(Stream.OUT, [json.dumps({"ok": False, "error": "\n".join(last[Stream.ERR])})])
    return int(message[EXIT])


def _answer(request: Request) -> Iterator[dict[str, Any]]:
    """It always comes to an exit status."""
    if channel := _connect(0 if request["words"][0] == COMPLETE else RESTART_TAKES):
        with channel, channel.makefile("rb") as answer:
            with contextlib.suppress(OSError):  # a refusal may have come first
                channel.sendall(line_of(request))
            with contextlib.suppress(ConnectionResetError, json.JSONDecodeError):
                yield from map(json.loads, answer)
    yield {Stream.ERR: [CUT_OFF if channel else DOWN]}
    yield {EXIT: Exit.FAILED}


def _connect(patience: float) -> socket.socket | None:
    """Nothing is sent before the listener has spoken, so a request that was given up is never carried out."""
    deadline = time.monotonic() + patience
    while True:
        channel = socket.socket(socket.AF_UNIX)
        with contextlib.suppress(OSError):
            channel.settimeout(GREETING_TAKES)
            channel.connect(paths.SOCKET)
            if channel.recv(1, socket.MSG_PEEK):
                channel.settimeout(None)
                return channel
        channel.close()
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.05)
