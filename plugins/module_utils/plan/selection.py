"""Narrow a run to some apps or programs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypedDict

from ..model import paths
from ..model.app import App
from ..model.errors import StokerError
from ..rules.register import suggest
from ..rules.resolve import ResolvedApp

Selection = dict[str, list[str] | None]  # app -> programs; None: the whole app


class Target(TypedDict, total=False):
    """What an operation is about. An empty one is every app on the host."""

    apps: list[str]  # each must be installed
    named: bool  # those were named for this operation, and are not just the host's list
    only: list[str]  # the apps and programs to narrow it to
    elsewhere: list[str]  # names in `only` that are no mistake if this host lacks them
    keep_drain: bool  # a resume ends only pauses
    alone: bool  # look at no unit or crontab, and so boot as nobody but the app's user
    follower: str  # the watchdog asks, and no hook or operator, and it is about this release
    strict: bool
    inspect: bool  # false: boot no app
    time_limit: int  # for a boot; by default as the apps were provisioned
    memory_reserve: int | None


def is_named(target: Target) -> bool:
    return bool(target.get("named") or target.get("only"))


def select(programs_by_app: Mapping[str, list[str]], only: list[str], elsewhere: Iterable[str]) -> Selection:
    names = names_in(programs_by_app).union(elsewhere)
    for name in only:
        if name not in names:
            raise StokerError(
                f"No app or program is named '{name}'. {suggest(name, names)}The names are: {', '.join(sorted(names))}."
            )
    chosen: Selection = {}
    for app, programs in programs_by_app.items():
        if not only or app in only:
            chosen[app] = None
        elif some := [program for program in programs if program in only]:
            chosen[app] = some
    return chosen


def programs_of(apps: Iterable[App]) -> dict[str, list[str]]:
    return {app["name"]: paths.program_names(app) for app in apps}


def names_in(programs_by_app: Mapping[str, list[str]]) -> set[str]:
    return {name for app, programs in programs_by_app.items() for name in (app, *programs)}


def deployed(resolved_apps: list[ResolvedApp], named: bool) -> list[ResolvedApp]:
    """An app that waits for its first deploy is passed over, unless it was `named` or there is no other."""
    found = [resolved for resolved in resolved_apps if resolved.release]
    for resolved in resolved_apps:
        if resolved not in found and (named or not found):
            raise StokerError(f"{resolved.app['name']} is not deployed: {resolved.app['path']}/artisan does not exist.")
    return found
