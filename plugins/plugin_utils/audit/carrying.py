"""A hand-written program's process controls as variables, and what of them no variable can hold."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from ...module_utils.model.arguments import GLOBAL_FLAGS, LISTS, NAMES, NUMBERS
from ...module_utils.model.carried import Word
from ...module_utils.model.errors import BadValue
from ...module_utils.model.invocation import SHELLS
from ...module_utils.rules.audited_program import AuditedProgram
from ..variables import controls
from .vars_text import Entry, Reference

HANDLED = (*NUMBERS, *LISTS, *NAMES, "force", "json", "daemon", "once")  # by a key of their own, or by a fix
NEEDLESS = (*SHELLS, "env", "sudo", "su", "runuser", "gosu", "nohup", "nice")
LOST_KEYS = ("stderr_syslog", "stderr_events_enabled", "stderr_capture_maxbytes")


def set_controls(entry: Entry, owner: str, audited: AuditedProgram) -> None:
    """`owner` makes the names of the references unique."""
    carried = audited.found["carried"]
    values = {
        "arguments": _filled(_arguments(audited)[0], owner),
        "nice": carried["nice"] if _accepts(controls.nice, carried["nice"]) else None,
        "umask": carried["umask"],
        "php_ini": _referenced(_php_ini(audited), owner),
        "supervisor_options": _referenced(carried["supervisor_options"], owner),
    }
    for key, value in values.items():
        if value:
            entry.set(key, value)


def command_of(audited: AuditedProgram, owner: str) -> str | list[str]:
    """A daemon's. It is a list if it has a reference, whose value may hold a space or a quote."""
    words = [audited.found["command"], *_filled(audited.found["carried"]["words"], owner)]
    return words if any(isinstance(word, Reference) for word in words) else shlex.join(words)


def lost_controls(audited: AuditedProgram) -> Iterator[str]:
    found, carried = audited.found, audited.found["carried"]
    refused = [f"-d {name}" for name in carried["php_ini"] if name not in _php_ini(audited)]
    if options := carried["php_options"] + refused:
        yield f"PHP's options {', '.join(options)}. Write what they set under php_ini."
    if carried["nice"] and not _accepts(controls.nice, carried["nice"]):
        yield f"nice {carried['nice']}, which is not from 0 to {controls.MOST_NICE}."
    if wrappers := [name for name in found["wrappers"] if name not in NEEDLESS]:
        yield f"{', '.join(wrappers)} in front of the {audited.noun}."
    if options := _arguments(audited)[1]:
        yield f"the options {', '.join(options)}."
    if keys := [key for key in LOST_KEYS if key in found["keys"]]:
        yield f"{', '.join(keys)}."
    if found["daemon"] and found["stopsignal"] != "TERM":
        yield f"stopsignal={found['stopsignal']}; a daemon gets TERM."


def _accepts(read: Callable[[Any], object], value: Any) -> bool:
    try:
        read(value)
    except BadValue:
        return False
    return True


def _php_ini(audited: AuditedProgram) -> dict[str, str | None]:
    given = audited.found["carried"]["php_ini"]
    return {name: value for name, value in given.items() if _accepts(controls.php_ini, {name: value})}


def _arguments(audited: AuditedProgram) -> tuple[list[Word], list[str]]:
    """The further options that queue:work takes, and the names of the others."""
    kept, lost = [], []
    for word in [] if audited.found["daemon"] else audited.found["carried"]["words"]:
        option = word["text"].partition("=")[0]
        name = option.removeprefix("--")
        if name in HANDLED:
            continue
        known = audited.resolved.boot.get("options", [name])
        fits = name in known or name in GLOBAL_FLAGS or name == option
        if audited.program.worker and fits and _accepts(controls.arguments, [word["text"]]):
            kept.append(word)
        else:
            lost.append(option)
    return kept, lost


def _filled(words: list[Word], owner: str) -> list[str]:
    """A hidden value is named after its option, or else after its position."""
    names = [re.sub(r"^--|=$", "", word["text"]) if word["hidden"] else "" for word in words]
    return [
        Reference.of(owner, name if name and names.count(name) == 1 else f"argument_{number}", before=word["text"])
        if word["hidden"]
        else word["text"]
        for number, (word, name) in enumerate(zip(words, names, strict=True), 1)
    ]


def _referenced(values: dict[str, Any], owner: str) -> dict[str, Any]:
    return {name: Reference.of(owner, name) if value is None else value for name, value in values.items()}
