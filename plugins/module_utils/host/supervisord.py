"""The running supervisord, through its XML-RPC interface. No call here waits for a process."""

from __future__ import annotations

import http.client
import resource
import socket
import xmlrpc.client
from typing import Any

from ..model import paths
from ..model.activity import Process, ProcessState
from ..model.errors import StokerError
from .config import Config, explain, library

# Faults that mean a process or group got to the wanted state, or left it, by itself; the next look decides again.
OVERTAKEN = (
    "ALREADY_STARTED",
    "NOT_RUNNING",
    "ALREADY_ADDED",
    "STILL_RUNNING",
    "SPAWN_ERROR",
    "NO_FILE",
    "NOT_EXECUTABLE",
)
PATIENCE = 120
SHUTDOWN_LOCK = "shutdown"  # held while systemd stops Supervisor, or the machine waits to stop


class SupervisordDown(StokerError):
    """Supervisor does not answer, or is on its way down."""


class Supervisord:
    def __init__(self, config: Config) -> None:
        def setting(key: str) -> str | None:
            found: str | None = config.parser.get("supervisorctl", key, fallback=None)
            return found

        socket.setdefaulttimeout(PATIENCE)
        url = setting("serverurl") or "unix:///var/run/supervisor.sock"
        self._transport = library("xmlrpc").SupervisorTransport(setting("username"), setting("password"), url)
        self._methods = xmlrpc.client.ServerProxy("http://127.0.0.1", self._transport).supervisor

    def _call(self, method: str, *arguments: Any) -> Any:
        try:
            return getattr(self._methods, method)(*arguments)
        except xmlrpc.client.Fault as fault:
            if fault.faultString.startswith(OVERTAKEN):
                return None
            if fault.faultString.startswith("SHUTDOWN_STATE"):
                raise SupervisordDown("Supervisor is shutting down.") from None
            raise StokerError(f"Supervisor refused {method}: {explain(ValueError(fault.faultString))}") from None
        except (OSError, http.client.HTTPException, xmlrpc.client.ProtocolError) as error:
            self._transport.connection = None
            raise SupervisordDown(f"Supervisor does not answer ({type(error).__name__}).") from None

    def answers(self, within: float | None = None) -> bool:
        socket.setdefaulttimeout(within or PATIENCE)
        try:
            return bool(self._call("getState")["statename"] == "RUNNING")
        except StokerError:
            return False
        finally:
            socket.setdefaulttimeout(PATIENCE)
            self._transport.close()  # so that the next call has the usual patience

    def processes(self) -> list[Process]:
        return [
            {
                "group": info["group"],
                "name": info["name"],
                "state": ProcessState(info["statename"]),
                "pid": info["pid"],
                "started": info["start"],
                "log": info["stdout_logfile"],
            }
            for info in self._call("getAllProcessInfo")
        ]

    def reread(self) -> set[str]:
        """Read the files again, which touches no process, and name the groups that differ from them."""
        return {name for names in self._call("reloadConfig")[0] for name in names}

    def add(self, group: str) -> None:
        self._call("addProcessGroup", group)

    def remove(self, group: str) -> bool:
        return bool(self._call("removeProcessGroup", group))

    def start(self, process: Process) -> None:
        self._call("startProcess", f"{process['group']}:{process['name']}", False)

    def stop(self, process: Process) -> None:
        self._call("stopProcess", f"{process['group']}:{process['name']}", False)

    def ensure(self, group: str) -> None:
        """Load and start a group, unless it runs."""
        self.add(group)
        self._call("startProcessGroup", group, False)

    def shutdown(self) -> None:
        self._call("shutdown")

    def pid(self) -> int:
        return int(self._call("getPID"))

    def descriptors(self) -> int | None:
        """Its limit on open files, if it is lower than it could and should be."""
        soft, hard = resource.prlimit(self.pid(), resource.RLIMIT_NOFILE)
        return soft if soft < min(hard, paths.DESCRIPTORS) else None

    def raise_descriptors(self) -> None:
        """The drop-in's limit counts from the next start; this one counts now."""
        if self.descriptors():
            pid = self.pid()
            hard = resource.prlimit(pid, resource.RLIMIT_NOFILE)[1]
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (min(hard, paths.DESCRIPTORS), hard))
