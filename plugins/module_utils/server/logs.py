"""The end of a log, fit to be shown."""

from __future__ import annotations

import os
import re

from .. import layout
from ..model import App

MOST_BYTES = 256 * 1024
SHORTEST_SECRET = 4  # hiding every "1" or "on" would leave no log to read
_SECRET_SETTING = re.compile(
    r"^\s*(?:export\s+)?\w*(?:PASS|SECRET|KEY|TOKEN|DSN)\w*\s*=\s*(\"[^\"]*\"|'[^']*'|\S*)", re.M
)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)\S+(?=@)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def _end(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        if file.seek(max(0, os.path.getsize(path) - MOST_BYTES)):
            file.readline()
        return file.read(MOST_BYTES).decode(errors="replace")


def secrets(app: App) -> list[str]:
    """The app's environment values, and the settings in its .env that are named like credentials."""
    environments = [app["environment"], *(worker["environment"] for worker in app["workers"])]
    values = {value for environment in environments for value in environment.values()}
    values.update(value.strip("\"'") for value in _SECRET_SETTING.findall(_end(f"{app['path']}/.env")))
    return [value for value in values if len(value) >= SHORTEST_SECRET and value != "null"]


def scrub(text: str, hidden: list[str]) -> str:
    for secret in sorted(hidden, key=len, reverse=True):
        # Symfony's console wraps an exception's message inside a padded box, even in the middle of a word.
        text = re.sub(r"(?: *\n *)?".join(map(re.escape, secret)), layout.HIDDEN, text)
    return _URL_PASSWORD.sub(rf"\1{layout.HIDDEN}", text)


def tail(path: str, lines: int, hidden: list[str]) -> list[str]:
    text = scrub(_COLOUR.sub("", _end(path)), hidden)
    return [line.rstrip()[:1000] for line in text.splitlines() if line.strip()][-lines:]
