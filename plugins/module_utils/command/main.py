"""The start of the command, as whoever has typed it."""

from __future__ import annotations

import contextlib
import os

from .grammar import Help, UsageError, parse
from .output import Exit, Stream, Terminal
from .request import COMPLETE, Request


def main(words: list[str]) -> int:
    terminal = Terminal()
    try:
        return _run(words, terminal)
    except BrokenPipeError:
        return Exit.FAILED
    except OSError as error:
        terminal.write(Stream.ERR, [f"The command failed: {error.strerror or error}."])
        return Exit.FAILED
    except KeyboardInterrupt:
        return Exit.INTERRUPTED


def _run(words: list[str], terminal: Terminal) -> int:
    try:
        as_json = words[:1] != [COMPLETE] and parse(words).json
    except (Help, UsageError) as said:
        terminal.write(Stream.OUT if isinstance(said, Help) else Stream.ERR, str(said).splitlines())
        return Exit.HOLDS if isinstance(said, Help) else Exit.MISTYPED
    request: Request = {"words": words, "folder": "/", "rows": terminal.rows()}
    with contextlib.suppress(OSError):  # it may have been deleted
        request["folder"] = os.getcwd()
    if os.geteuid():
        from .client import ask

        return ask(request, terminal, as_json)
    from .access import this_root
    from .session import run

    os.umask(0o022)
    os.chdir("/")
    return run(request, this_root(), terminal)
