"""An app as it was last provisioned. The server keeps it for the playbooks that do not change its settings."""

from __future__ import annotations

import copy
import itertools
import json
from collections.abc import Callable, Mapping
from typing import Any, TypedDict, cast

from . import format1, paths
from .app import App, programs_by_name
from .attempt import DEFAULT_HISTORY_SIZE
from .enums import TextEnum
from .errors import StokerError
from .file import File
from .ownership import FORMAT, HIDDEN, digest
from .pickup import Pickup
from .program import ProgramSpec, ProgramUpdate
from .shape import fits

_SOUND: set[tuple[str, str]] = set()  # the checks read each manifest several times a round


class AlertFormat(TextEnum):
    AUTO = "auto"
    SLACK = "slack"
    DISCORD = "discord"
    TEAMS = "teams"
    GOOGLE_CHAT = "google_chat"
    JSON = "json"


class Scaled(TypedDict):
    processes: int
    until: float | None  # None: until the next `site`


class Holds(TypedDict):
    """What an operator has put over an app's settings. Times are on the wall clock."""

    drained: float | None  # when. Nothing of the app is started, the scheduler included.
    held_since: dict[str, float]  # when each program was stopped or paused
    scaled: dict[str, Scaled]  # by program


def no_holds() -> Holds:
    return {"drained": None, "held_since": {}, "scaled": {}}


class Manifest(Holds):
    format: int
    app: App
    programs: dict[str, ProgramSpec]
    margin: int
    inspect: bool
    time_limit: int  # for a boot
    metrics_dir: str | None
    alert_url: str | None
    alert_format: AlertFormat
    heartbeat_url: str | None
    proxy: str | None
    untimed_jobs: bool  # they do not tell when they were queued, so only regular looks show how long they wait
    elsewhere: dict[str, list[str]]  # the queues that each other host polls


def is_monitored(manifest: Manifest) -> bool:
    """Whether the server itself runs the app's checks."""
    return any((manifest["metrics_dir"], manifest["alert_url"], manifest["heartbeat_url"], manifest["untimed_jobs"]))


def polled_elsewhere(manifest: Manifest) -> set[str]:
    return {queue for queues in manifest["elsewhere"].values() for queue in queues}


def manifest_json(manifest: Manifest) -> File:
    text = json.dumps(manifest, indent=1, sort_keys=True) + "\n"
    return {"path": paths.manifest_file(manifest["app"]["name"]), "text": text, "mode": 0o600, "owner": "root"}


def read_manifest(text: str, read: Callable[[str], str | None]) -> Manifest:
    """`read` gives the text of another file of the server, which an older format needs."""
    found = json.loads(text)
    if found["format"] > FORMAT:
        raise StokerError("An app on this host was provisioned by a newer stoker.laravel. Upgrade the collection.")
    manifest: Manifest = format1.migrated(found, read) if found["format"] == 1 else found
    manifest.setdefault("alert_format", AlertFormat.AUTO)
    manifest.setdefault("proxy", None)
    manifest.setdefault("drained", None)
    manifest.setdefault("held_since", {})
    manifest.setdefault("scaled", {})
    manifest["app"].setdefault("operators", [])
    manifest["app"].setdefault("follow_deploys", False)  # until `site` has brought the operator's choice
    manifest["app"].setdefault("history_max_size", DEFAULT_HISTORY_SIZE)
    manifest["app"].setdefault("scale_to_zero", False)
    owners: list[Any] = [*manifest["app"]["workers"], *manifest["programs"].values()]
    for owner in owners:
        owner.setdefault("instant_pickup", Pickup.OFF)  # until `site` has told whether the user has set sleep
        owner.setdefault("scale_to_zero", False)
    for spec in manifest["programs"].values():
        spec.setdefault("margin", manifest["margin"])  # format 2 had it only once
    return manifest


def sound_manifest(app: str, text: str | None, read: Callable[[str], str | None]) -> Manifest | None:
    """None if it is damaged."""
    try:
        manifest = read_manifest(text or "", read)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    if (version := (app, digest(text or ""))) not in _SOUND:
        if not _is_whole(app, manifest):
            return None
        _SOUND.add(version)
    return manifest


def _is_whole(app: str, manifest: Manifest) -> bool:
    return (
        fits(manifest, Manifest)
        and manifest["app"]["name"] == app
        and set(manifest["programs"]) == set(paths.program_names(manifest["app"]))
    )


def updated(manifest: Manifest, updates: Mapping[str, ProgramUpdate]) -> Manifest:
    result = copy.deepcopy(manifest)
    for name, update in updates.items():
        cast(ProgramUpdate, result["programs"][name]).update(update)
    return result


def without_secrets(manifest: Manifest) -> Manifest:
    result = copy.deepcopy(manifest)
    owners: list[Any] = [result["app"], *programs_by_name(result["app"]).values(), *result["programs"].values()]
    for owner, key in itertools.product(owners, ("environment", "php_ini")):
        if isinstance(owner.get(key), dict):
            owner[key] = dict.fromkeys(owner[key], HIDDEN)
    for url in ("alert_url", "heartbeat_url", "proxy"):
        result[url] = result[url] and HIDDEN
    return result
