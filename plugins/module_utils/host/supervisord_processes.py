"""Which main file each running supervisord has read."""

from __future__ import annotations

import os
from getopt import GetoptError, gnu_getopt

from .config import process_environment
from .procs import Proc, process_groups

SHORT_OPTIONS = "c:nsu:m:d:l:y:z:e:j:i:q:ka:t"
LONG_OPTIONS = [
    *("configuration=", "nodaemon", "silent", "user=", "umask=", "directory=", "logfile=", "logfile_maxbytes="),
    *("logfile_backups=", "loglevel=", "pidfile=", "identifier=", "childlogdir=", "nocleanup", "minfds="),
    *("minprocs=", "strip_ansi", "profile_options="),
]
SEARCHED = ("supervisord.conf", "etc/supervisord.conf", "/etc/supervisord.conf", "/etc/supervisor/supervisord.conf")


def running() -> list[Proc]:
    """This host's, oldest first. Those in its containers are left out."""
    procs = (proc for members in process_groups().values() for proc in members)
    named = (proc for proc in procs if proc.name.startswith(("supervisord", "python")) and _from_script(proc.words))
    return sorted((proc for proc in named if _shares_our_namespace(proc)), key=lambda proc: proc.started)


def main_files() -> dict[str, int]:
    """With the id of its supervisord. Only root's count, as the file says whom to run an app as."""
    found: dict[str, int] = {}
    for proc in (proc for proc in running() if proc.uid() == 0):
        folders = [proc.directory(), process_environment(proc.pid).get("PWD")]  # it may have moved since its start
        if path := main_file(proc.words, list(filter(None, folders)) or ["/"]):
            found.setdefault(path, proc.pid)
    return found


def main_file(words: list[str], folders: list[str]) -> str | None:
    """What supervisord finds, when it is started with these words in one of these folders."""
    script, *arguments = _from_script(words)
    try:
        options = gnu_getopt(arguments, SHORT_OPTIONS, LONG_OPTIONS)[0]
    except GetoptError:
        return None
    given = [value for option, value in options if option in ("-c", "--configuration")]
    prefix = os.path.dirname(os.path.dirname(script))
    names = given[-1:] or [*(os.path.join(prefix, name) for name in reversed(SEARCHED[:2])), *SEARCHED]
    candidates = (os.path.normpath(os.path.join(folder, name)) for name in names for folder in folders)
    return next(filter(os.path.isfile, candidates), None)


def _from_script(words: list[str]) -> list[str]:
    """A command line without the interpreter and its options; empty unless it is supervisord's."""
    for index, word in enumerate(words):
        if os.path.basename(word) in ("supervisord", "supervisord.py", "supervisor.supervisord"):
            return words[index:]
        if index and not word.startswith("-"):
            break
    return []


def _shares_our_namespace(proc: Proc) -> bool:
    try:
        return os.readlink(f"/proc/{proc.pid}/ns/pid") == os.readlink("/proc/self/ns/pid")
    except OSError:
        return False
