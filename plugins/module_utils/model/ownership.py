"""How the collection knows its own files, and what it may show of them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping

from . import paths
from .file import File, FoundFile

FORMAT = 3
HIDDEN = "********"
_MARKER = re.compile(
    r"\A(?:#!.*\n|<\?php\n)?[;#] Managed by stoker\.laravel \(format \d+(?:, app (\S+))?, file (\S+)\)",
)
_SECRETS = re.compile(r"^([ \t]*environment[ \t]*[=:]|export \w+=).*(?:\n(?:[ \t]*\n)*[ \t]+\S.*)*", re.M | re.I)


def marker(path: str, app: str | None) -> str:
    """The first comment of a file. It names the file, so a copy under another name is not taken for ours."""
    owner = f", app {app}" if app else ""
    name = path.rpartition("/")[2]
    return f"Managed by stoker.laravel (format {FORMAT}{owner}, file {name}). Edits are overwritten."


def ownership(path: str, text: str) -> tuple[bool, str | None]:
    """Whether the collection wrote a file, and for which app."""
    folder, _, name = path.rpartition("/")
    if folder == paths.MANIFESTS:
        return True, name.removesuffix(".json")
    found = _MARKER.match(text)
    return (True, found[1]) if found and found[2] == name else (False, None)


def shown(path: str, text: str) -> str:
    """The text of one of our files as it may be printed."""
    if path.startswith(f"{paths.SCRIPTS}/php/"):
        return re.sub(r"(?m)^([\w.-]+=).*", rf"\1{HIDDEN}", text)
    return "" if path.startswith(paths.MANIFESTS) else _SECRETS.sub(rf"\1{HIDDEN}", text)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def marked(path: str, text: str) -> File:
    """A shared file that is no template, with the marker in front."""
    start = "<?php\n" if text.startswith("<?php\n") else ""
    comment = f"{';' if path.endswith('.ini') else '#'} {marker(path, None)}\n"
    return {"path": path, "text": start + comment + text.removeprefix(start), "mode": 0o644, "owner": "root"}


def fingerprint(files: Mapping[str, FoundFile], app: str) -> str:
    """It changes with any of the app's files, and with the launcher, whose options those name."""
    own = [(path, file["digest"]) for path, file in files.items() if file["app"] == app or path == paths.LAUNCHER]
    return digest(repr(sorted(own)))
