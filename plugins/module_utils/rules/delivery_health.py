"""Rules about whether an app's alerts and heartbeats get through."""

from __future__ import annotations

from collections.abc import Iterator

from ..model.delivery import Miss
from ..model.tallies import WARNS_FOR
from .health_rules import HEALTH, Running
from .register import ERROR, WARNING, Problem

UNDELIVERED = "alerts-undelivered"
TRY_IT = "Check queue_workers_alert_url, its format and the proxy, and run site with -e queue_workers_alert_test=true."


def _misses(running: Running, kind: Miss) -> Iterator[tuple[str, float]]:
    """The cause and the age of each. What was saved outlasts a URL that is taken away with the monitor."""
    name = running.resolved.app["name"]
    manifest = running.seen["manifests"][name]
    for miss in running.seen["undelivered"]:
        if miss["kind"] == kind and name in miss["apps"]:
            url = manifest["heartbeat_url"] if kind == Miss.HEARTBEAT else manifest["alert_url"]
            yield from [(miss["cause"], max(0, running.seen["time"] - miss["since"]))] if url else []


@HEALTH.rule(UNDELIVERED, ERROR)
def alerts_undelivered(running: Running) -> Iterator[Problem]:
    for cause, age in _misses(running, Miss.WAITING):
        yield Problem(
            f"its alerts have not got through for {age:.0f} s: {cause}.",
            "Nobody hears of its faults. The messages wait, and are tried again each minute.",
            TRY_IT,
        )


@HEALTH.rule("alert-dropped", WARNING, advisory=True)
def alert_dropped(running: Running) -> Iterator[Problem]:
    for cause, age in _misses(running, Miss.DROPPED):
        if age < WARNS_FOR:
            yield Problem(f"an alert was given up {age:.0f} s ago: {cause}.", "Nobody has seen that message.", TRY_IT)


@HEALTH.rule("heartbeat-undelivered", WARNING)
def heartbeat_undelivered(running: Running) -> Iterator[Problem]:
    for cause, age in _misses(running, Miss.HEARTBEAT):
        yield Problem(
            f"its heartbeat has not got through for {age:.0f} s: {cause}.",
            "The service that waits for it takes this host for dead, or has never heard of it.",
            "Check queue_workers_heartbeat_url and queue_workers_proxy.",
        )
