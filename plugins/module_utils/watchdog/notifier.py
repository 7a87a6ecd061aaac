"""Turn the monitor's findings into alerts and heartbeats."""

from __future__ import annotations

import math
import socket
import time

from ..host import masking, saved_state
from ..host.saved_state import Topic
from ..model.delivery import Route, routes
from ..model.finding import Finding
from ..model.manifest import Manifest
from ..rules.delivery_health import UNDELIVERED
from .alert_sender import AlertSender
from .alerts import AlertState, decide, fault_of
from .messages import fault_message, recovery_message

HEARTBEAT_EVERY = 40  # at least; the monitor's next round makes it about a minute


class Notifier:
    def __init__(self) -> None:
        self.sender = AlertSender()
        self.faults: dict[str, list[Finding]] = {}
        self.states: dict[str, AlertState] = {}  # kept here too, as there may be no room to save them
        self.pinged: dict[str, float] = {}

    def notify(self, faults: dict[str, list[Finding]], manifests: dict[str, Manifest]) -> bool:
        """`faults` lacks the apps of which there is no fresh evidence. True while news waits to be told."""
        # An alert about alerts would wait behind them, and keep itself true.
        self.faults = {name: [each for each in own if each.id != UNDELIVERED] for name, own in faults.items()}
        self.states = {name: self.states.get(name) or _saved(name) for name in {*manifests, *faults}}
        alerts, heartbeats = routes(manifests, "alert_url"), routes(manifests, "heartbeat_url")
        self.sender.configure(alerts, heartbeats)
        # An app whose manifest cannot be read has no URLs. It stops every heartbeat, and is told of with the first app.
        strays = [name for name, own in self.faults.items() if own and name not in manifests]
        for route in [] if strays else heartbeats.values():
            self._beat(route, manifests)
        unsure = [
            self._alert(url, [*route.apps, *([] if rank else strays)], manifests)
            for rank, (url, route) in enumerate(alerts.items())
        ]
        self.sender.deliver()
        return any(unsure)

    def _alert(self, url: str, apps: list[str], manifests: dict[str, Manifest]) -> bool:
        faults = {name: set(map(fault_of, self.faults[name])) for name in apps if name in self.faults}
        states = {name: self.states[name] for name in faults}
        known = {(name, fault) for name, state in states.items() for fault in state.told}
        news, host = decide(states, faults, time.time()), socket.gethostname()
        if news.broken:
            readable = [manifests[name]["app"] for name in news.broken if name in manifests]
            hidden = [secret for app in readable for secret in masking.secrets(app)]
            findings = [finding for name in news.broken for finding in self.faults[name]]
            findings.sort(key=lambda each: (each.app, fault_of(each)) in known)  # if not all fits, the news does
            self.sender.post(url, fault_message(host, findings, hidden))
        if news.recovered:
            self.sender.post(url, recovery_message(host, news.recovered))
        for name, state in states.items():
            saved_state.save(name, Topic.ALERTS, vars(state), on_disk=name in (*news.broken, *news.recovered))
        return any(state.untold(faults[name]) or (state.told and not faults[name]) for name, state in states.items())

    def _beat(self, route: Route, manifests: dict[str, Manifest]) -> None:
        well = all(
            self.faults.get(name) == [] and not self.sender.is_stuck(manifests[name]["alert_url"])
            for name in route.apps
        )
        if well and time.monotonic() - self.pinged.get(route.url, -math.inf) >= HEARTBEAT_EVERY:
            self.pinged[route.url] = time.monotonic()
            self.sender.ping(route.url)


def _saved(app: str) -> AlertState:
    return AlertState(**saved_state.load_or_empty(app, Topic.ALERTS))
