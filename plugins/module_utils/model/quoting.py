"""Write a user's text so that Supervisor reads exactly that text back."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable

from .errors import BadValue

# Expands to nothing. Supervisor's parser has no escapes, so this parts characters that mean something together.
NOTHING = "%(program_name).0s"


def ini(text: str, percent: str = "%%") -> str:
    """White space before ; or # would start a comment, and %(here)s is replaced even after a doubled %."""
    return re.sub(r"(?<=\s)(?=[;#])|(?<=%)(?=\(here\)s)", NOTHING, text.replace("%", percent))


def ini_log(text: str) -> str:
    """Log paths are expanded twice."""
    return ini(text, "%%%%")


def ini_words(words: Iterable[str]) -> str:
    return ini(shlex.join(words))


def ini_size(size: int) -> str:
    return next(
        f"{size >> bits}{unit}"
        for bits, unit in ((30, "GB"), (20, "MB"), (10, "KB"), (0, ""))
        if size % (1 << bits) == 0
    )


def environment_value(value: str) -> str:
    """Single quotes keep a backslash literal in every version of Supervisor."""
    doubtful = '"' in value or "\\" in value
    if value != value.strip("\"'") or (doubtful and "'" in value):
        raise BadValue(
            "starts or ends with a quote, or has ' together with \" or \\, which Supervisor would corrupt. "
            "Put it in the app's .env."
        )
    return f"'{value}'" if doubtful else f'"{value}"'


def ini_environment(environment: dict[str, str]) -> str:
    return ini(",".join(f"{name}={environment_value(value)}" for name, value in environment.items()))
