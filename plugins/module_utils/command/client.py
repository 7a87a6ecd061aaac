"""Hand a request to the listener, and pass its answer on."""

from __future__ import annotations

import contextlib
import json
import socket
import time

from ..model import paths
from .output import Exit, Output, Stream
from .request import COMPLETE, EXIT, Request, line_of

RESTART_TAKES = 5  # seconds, for which the watchdog may be away
GREETING_TAKES = 30  # by then systemd has replaced a watchdog that hangs
DOWN = f"The service {paths.WATCHDOG} does not answer, and only root's commands work without it. Nothing was changed."
CUT_OFF = f"The service {paths.WATCHDOG} ended before the command did. See `queue-workers status`, and try again."


def ask(request: Request, output: Output) -> int:
    channel = _connect(0 if request["words"][0] == COMPLETE else RESTART_TAKES)
    if not channel:
        output.write(Stream.ERR, [DOWN])
        return Exit.FAILED
    with channel, channel.makefile("rb") as answer:
        with contextlib.suppress(OSError):  # a refusal may have come first
            channel.sendall(line_of(request))
        with contextlib.suppress(ConnectionResetError, json.JSONDecodeError):
            for message in map(json.loads, answer):
                if EXIT in message:
                    return int(message[EXIT])
                for stream, lines in message.items():
                    output.write(Stream(stream), lines)
    output.write(Stream.ERR, [CUT_OFF])
    return Exit.FAILED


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
