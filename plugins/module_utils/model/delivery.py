"""The way that alerts and heartbeats take, and what has not got through."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypedDict

from .enums import TextEnum
from .manifest import AlertFormat, Manifest

SENDER = "_outbox"  # under which the sender saves its state. No app can have this name.


class Route(NamedTuple):
    """The URL and the proxy are secrets."""

    url: str
    format: AlertFormat = AlertFormat.AUTO
    proxy: str | None = None
    apps: tuple[str, ...] = ()


def routes(manifests: Mapping[str, Manifest], key: Literal["alert_url", "heartbeat_url"]) -> dict[str, Route]:
    """By URL. Where apps of different runs share one, a proxy or a format that any of them has set holds for all."""
    found: dict[str, Route] = {}
    for name, manifest in sorted(manifests.items()):
        if url := manifest[key]:
            known = found.get(url, Route(url))
            form = manifest["alert_format"] if known.format == AlertFormat.AUTO else known.format
            found[url] = Route(url, form, known.proxy or manifest["proxy"], (*known.apps, name))
    return found


class Miss(TextEnum):
    WAITING = "waiting"  # alerts, which are tried again
    DROPPED = "dropped"  # an alert that was given up
    HEARTBEAT = "heartbeat"


class Undelivered(TypedDict):
    kind: Miss
    apps: list[str]
    cause: str  # the latest. It holds no secret.
    since: float  # on the wall clock
