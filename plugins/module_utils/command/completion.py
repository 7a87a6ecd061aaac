"""What bash offers for the word that is being typed."""

from __future__ import annotations

from collections.abc import Mapping

from ..model.attempt import AttemptOutcome
from ..model.manifest import Manifest
from .grammar import COMMANDS, options_of


def completions(words: list[str], apps: Mapping[str, Manifest]) -> list[str]:
    *before, begun = words or [""]
    return sorted(each for each in _next(before, begun, apps) if each.startswith(begun))


def _next(before: list[str], begun: str, apps: Mapping[str, Manifest]) -> list[str]:
    if before in ([], ["help"]):
        return list(COMMANDS)
    verb, *rest = before
    if verb not in COMMANDS:
        return []
    if begun.startswith("-"):
        return options_of(verb)
    if rest[-1:] == ["--outcome"]:
        return [each.value for each in AttemptOutcome]
    programs = [program for each in apps.values() for program in each["programs"]]
    names = {"APP": [*apps], "PROGRAM": programs, "NAME": [*apps, *programs]}
    wanted = [name for each in COMMANDS[verb].arguments[:1] for name in names[each.options["metavar"]]]
    return [] if set(rest) & set(wanted) else wanted
