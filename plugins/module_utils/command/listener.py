"""Serve those who are not root. The watchdog starts this when somebody calls, with the socket as its standard input.

The loop never reads from a caller or waits for one. It turns strangers away, and gives anyone else a process.
"""

from __future__ import annotations

import contextlib
import os
import socket
import struct
import time
import traceback
from collections.abc import Iterable

from ..host import files
from ..host.ticks import Ticker
from ..model import paths
from ..model.errors import StokerError
from . import session
from .access import Caller, uids_of
from .output import Exit, Stream, wait_unless_closed
from .request import EXIT, MOST_BYTES, WAITING, line_of, read_request

LEAVES_AFTER = 600  # seconds with no caller
REQUEST_TAKES = 3  # seconds
MOST_AT_ONCE = 16  # for one account
STRANGER = "Your account is neither the user of an app on this host, nor among its operators. Ask root to add it."
TOO_MANY = f"Your account already runs {MOST_AT_ONCE} commands. End one, and try again."


class Connection:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel

    def write(self, stream: Stream, lines: Iterable[str]) -> None:
        self.channel.sendall(line_of({stream.value: list(lines)}))

    def wait(self, seconds: float) -> None:
        self.channel.sendall(line_of({WAITING: True}))
        wait_unless_closed(self.channel.fileno(), seconds)

    def refuse(self, why: str) -> None:
        with contextlib.suppress(OSError):
            self.channel.send(line_of({Stream.ERR.value: [why]}) + line_of({EXIT: Exit.FAILED}), socket.MSG_DONTWAIT)

    def serve(self, uid: int) -> None:
        try:
            self.write(Stream.ERR, [])  # the greeting
            request = read_request(self._line())
        except StokerError as error:
            self.refuse(str(error))
            return
        self.channel.sendall(line_of({EXIT: session.run(request, Caller(uid), self)}))

    def _line(self) -> bytes:
        line, deadline = b"", time.monotonic() + REQUEST_TAKES
        try:
            while not line.endswith(b"\n") and len(line) <= MOST_BYTES:
                self.channel.settimeout(max(0.001, deadline - time.monotonic()))
                line += self.channel.recv(MOST_BYTES) or b"\n"
                if time.monotonic() > deadline and not line.endswith(b"\n"):
                    raise TimeoutError
        except TimeoutError:
            raise StokerError(f"The request took over {REQUEST_TAKES} s to arrive. Nothing was changed.") from None
        self.channel.settimeout(None)
        return line


class Listener:
    def __init__(self, entrance: socket.socket) -> None:
        self.entrance = entrance
        self.serving: dict[int, int] = {}  # the caller's uid, by the pid of its process
        self.known: set[int] = set()
        self.known_as_of: object = None

    def run(self) -> None:
        parent, called = os.getppid(), time.monotonic()
        self.entrance.settimeout(1)
        while os.getppid() == parent and (self.serving or time.monotonic() - called < LEAVES_AFTER):
            Ticker.LISTENER.tell()
            with contextlib.suppress(TimeoutError, ConnectionError), self.entrance.accept()[0] as channel:
                called = time.monotonic()
                self.admit(channel)
            self._reap()

    def admit(self, channel: socket.socket) -> None:
        _, uid, _ = struct.unpack("iII", channel.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        self._reap()
        if not self._knows(uid):
            Connection(channel).refuse(STRANGER)
        elif list(self.serving.values()).count(uid) >= MOST_AT_ONCE:
            Connection(channel).refuse(TOO_MANY)
        elif pid := os.fork():
            self.serving[pid] = uid
        else:
            try:
                self.entrance.close()
                with contextlib.suppress(ConnectionError):
                    Connection(channel).serve(uid)
            except Exception:
                traceback.print_exc(limit=-3)
            finally:
                os._exit(0)

    def _knows(self, uid: int) -> bool:
        """Read at most once a second, so that a flood costs little. A command checks again, by the latest."""
        now = (int(time.monotonic()), os.stat(paths.MANIFESTS).st_mtime_ns, os.stat("/etc/passwd").st_mtime_ns)
        if now != self.known_as_of:
            self.known = {0}.union(*(uids_of(each["app"]) for each in files.manifests().values()))
            self.known_as_of = now
        return uid in self.known

    def _reap(self) -> None:
        while self.serving and (pid := os.waitpid(-1, os.WNOHANG)[0]):
            self.serving.pop(pid, None)


if __name__ == "__main__":
    os.umask(0o022)
    given = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    Listener(given).run()
