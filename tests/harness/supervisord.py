"""Supervisor's processes, asked at its socket. Tests poll them, and supervisorctl is slow to start."""

import re
import shlex
import xmlrpc.client
from dataclasses import dataclass

from harness.container import Container

CALL = xmlrpc.client.dumps((), "supervisor.getAllProcessInfo")
REQUEST = f"POST /RPC2 HTTP/1.0\r\nContent-Length: {len(CALL)}\r\n\r\n{CALL}".encode()
CLIENT = """
import socket, sys
client = socket.socket(socket.AF_UNIX)
client.connect("/run/supervisor.sock")
client.sendall(sys.stdin.buffer.read())
while data := client.recv(65536):
    sys.stdout.buffer.write(data)
"""


@dataclass(frozen=True)
class Process:
    """A line of `supervisorctl status`."""

    state: str
    pid: int | None


def processes(server: Container) -> dict[str, Process]:
    """As `supervisorctl status` shows them. That is asked itself if the socket is elsewhere, closed or has a login."""
    answer = server.sh(f"python3 -ISc {shlex.quote(CLIENT)}", check=False, stdin=REQUEST).stdout
    if "</methodResponse>" in answer and "<fault>" not in answer:
        [infos], _ = xmlrpc.client.loads(answer.partition("\r\n\r\n")[2])
        return dict(map(_line, infos))
    status = server.sh("supervisorctl status", check=False).stdout
    lines = re.findall(r"^(\S+) +([A-Z]{5,})\b *(?:pid (\d+))?", status, re.MULTILINE)
    return {name: Process(state, int(pid) if pid else None) for name, state, pid in lines}


def _line(info: dict) -> tuple[str, Process]:
    name = info["name"] if info["group"] == info["name"] else f"{info['group']}:{info['name']}"
    return name, Process(info["statename"], info["pid"] if info["statename"] == "RUNNING" else None)
