"""Turn the monitor's findings into alerts and heartbeats."""

from __future__ import annotations

import math
import socket
import time
from functools import partial

from ..host import masking, notices, saved_state
from ..host.saved_state import Topic
from ..model.delivery import Route, routes
from ..model.finding import Finding
from ..model.holds import long_holds
from ..model.manifest import Manifest
from ..rules.delivery_health import UNDELIVERED
from .alert_sender import AlertSender
from .alerts import AlertState, decide, fault_of
from .duties import do
from .messages import fault_message, notice_message, recovery_message

HEARTBEAT_EVERY = 40  # at least; the monitor's next round makes it about a minute


class Notifier:
    def __init__(self) -> None:
        self.sender = AlertSender()
        self.faults: dict[str, list[Finding]] = {}
        self.states: dict[str, AlertState] = {}  # kept here too, as there may be no room to save them
        self.pinged: dict[str, float] = {}
        self.reminded: dict[str, list[float]] = {}  # likewise: when each hold began that has been told
        self.silenced: dict[str, float] = {}  # until when

    def notify(self, faults: dict[str, list[Finding]], manifests: dict[str, Manifest]) -> bool:
        """`faults` lacks the apps of which there is no fresh evidence. True while news waits to be told."""
        # An alert about alerts would wait behind them, and keep itself true.
        self.faults = {name: [each for each in own if each.id != UNDELIVERED] for name, own in faults.items()}
        self.states = {name: self.states.get(name) or _saved(name) for name in {*manifests, *faults}}
        self.silenced = {name: notices.silenced_until(name) for name in self.states}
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
        for url, route in alerts.items():
            do(*(partial(self._pass_notices_on, url, name, manifests[name]) for name in route.apps))
        self.sender.deliver()
        return any(unsure)

    def _is_silenced(self, app: str) -> bool:
        return self.silenced[app] > time.time()

    def _pass_notices_on(self, url: str, name: str, manifest: Manifest) -> None:
        """All of an app's are one message, so that they push no alert out of the outbox."""
        if not self._is_silenced(name):
            self._remind(name, manifest)

        def post(texts: list[str]) -> None:
            self.sender.post(url, notice_message(socket.gethostname(), name, texts, masking.secrets(manifest["app"])))

        notices.hand_over(name, post)

    def _remind(self, name: str, manifest: Manifest) -> None:
        told = self.reminded.get(name) or saved_state.load(name, Topic.REMINDED) or []
        holds = long_holds(manifest, time.time())
        if new := [hold for hold in holds if hold.since not in told]:
            for hold in new:
                notices.add(name, f"{hold.fact} {hold.advice}")
            self.reminded[name] = [hold.since for hold in holds]
            saved_state.save(name, Topic.REMINDED, self.reminded[name], on_disk=True)

    def _alert(self, url: str, apps: list[str], manifests: dict[str, Manifest]) -> bool:
        heard = [name for name in apps if name in self.faults and not self._is_silenced(name)]
        faults = {name: set(map(fault_of, self.faults[name])) for name in heard}
        states = {name: self.states[name] for name in faults}
        for name, state in states.items():
            state.after_silence(faults[name], self.silenced[name])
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
        """A silenced app counts as well, or the heartbeat's service would raise the alarm in our place."""
        well = all(
            (self.faults.get(name) == [] or self._is_silenced(name))
            and not self.sender.is_stuck(manifests[name]["alert_url"])
            for name in route.apps
        )
        if well and time.monotonic() - self.pinged.get(route.url, -math.inf) >= HEARTBEAT_EVERY:
            self.pinged[route.url] = time.monotonic()
            self.sender.ping(route.url)


def _saved(app: str) -> AlertState:
    return AlertState(**saved_state.load_or_empty(app, Topic.ALERTS))
