"""Find the apps that an operation is about, as `site` last provisioned them."""

from __future__ import annotations

import pkgutil
from typing import Any, NamedTuple, cast

from ..host import files
from ..inspect.survey import survey
from ..model import paths
from ..model.errors import StokerError
from ..model.manifest import Manifest
from ..model.survey import Inspection, Survey
from ..plan.selection import Selection, Target, is_named, programs_of, select
from ..rules.resolve import ResolvedApp, installed_app


class Installed(NamedTuple):
    survey: Survey
    apps: list[ResolvedApp]
    chosen: Selection
    time_limit: int


def script(name: str) -> str:
    """The PHP that is installed beside this file, or that came with it in a request."""
    return cast(bytes, pkgutil.get_data(str(__package__), f"{name}.php")).decode()


def is_meant(app: str, target: Target) -> bool:
    """Whether a narrowed operation names the app, or what may be one of its programs."""
    return any(f"{name}-".startswith(f"{app}-") for name in target.get("only") or [app])


def choose(target: Target, manifests: dict[str, Manifest]) -> Selection:
    names, only = target.get("apps", list(manifests)), target.get("only", [])
    for app in (app for app in names if app not in manifests and is_meant(app, target)):
        if files.has_damaged_manifest(app):
            if is_named(target):  # otherwise the other apps go on, and a finding tells of this one
                raise StokerError(f"{paths.manifest_file(app)} is damaged. Run site, which writes it again.")
        else:
            there = f"Its apps are: {', '.join(manifests)}." if manifests else "It has no apps."
            raise StokerError(f"The app '{app}' is not provisioned on this host; run site first. {there}")
    programs = programs_of(manifests[name]["app"] for name in names if name in manifests)
    return select(programs, only, target.get("elsewhere", []))


def manifest_of(app: str) -> Manifest:
    manifests = files.manifests()
    choose({"apps": [app], "named": True}, manifests)
    return manifests[app]


def installed(target: Target, boot_with: str | None, **more: Any) -> Installed:
    """`boot_with` names a script, and `more` are further keys of the Inspection."""
    manifests = files.manifests()
    chosen = choose(target, manifests)
    limit = target.get("time_limit") or max((manifests[name]["time_limit"] for name in chosen), default=0)
    text = script(boot_with) if boot_with and target.get("inspect", True) else None
    request = {"apps": [], "installed": list(chosen), "releases": {}, "script": text, "time_limit": limit, **more}
    found = survey(cast(Inspection, {**request, "alone": target.get("alone", False)}))
    if choose(target, found["manifests"]) != chosen:  # another run has come in between
        return installed(target, boot_with, **more)
    return Installed(found, [installed_app(found, name) for name in chosen], chosen, limit)
