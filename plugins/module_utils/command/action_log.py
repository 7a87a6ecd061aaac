"""Who has asked for what: in the system's log, and in a file beside each app's logs that only root can write."""

from __future__ import annotations

import contextlib
import logging.handlers
import os
import syslog
import time
from collections.abc import Iterable

from ..model import paths
from ..model.app import App
from ..model.text import plain
from .grammar import NAME

LONGEST_LINE = 1000


def note(apps: Iterable[App], text: str) -> None:
    """A full disk keeps nobody from acting."""
    text = plain(text)[:LONGEST_LINE]
    syslog.openlog(NAME, syslog.LOG_PID, syslog.LOG_DAEMON)
    syslog.syslog(syslog.LOG_NOTICE, text)
    logging.raiseExceptions = False
    for app in apps:
        with contextlib.suppress(OSError):
            if not os.path.islink(path := paths.command_log(app)):
                log = logging.handlers.RotatingFileHandler(path, "a", app["log_max_size"], app["log_backups"], "utf-8")
                log.emit(logging.makeLogRecord({"msg": f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}"}))
                log.close()
