"""Turn the monitor's findings into alerts and heartbeats."""

from __future__ import annotations

import math
import socket
import time

from ..host import masking, saved_state
from ..host.saved_state import Topic
from ..model.finding import Finding
from ..model.manifest import Manifest
from .alert_sender import AlertSender
from .alerts import AlertState, decide, fault_of
from .messages import fault_message, recovery_message

HEARTBEAT_EVERY = 40  # at least; the monitor's next round makes it about a minute


class Notifier:
    def __init__(self) -> None:
        self.sender = AlertSender()
        self.faults: dict[str, list[Finding]] = {}
        self.pinged: dict[str, float] = {}

    def notify(self, faults: dict[str, list[Finding]], manifests: dict[str, Manifest]) -> bool:
        """`faults` lacks the apps of which there is no fresh evidence. True while news waits to be told."""
        self.faults = faults
        self._beat(manifests)
        urls = {each["alert_url"] for each in manifests.values() if each["alert_url"]}
        unsure = [self._alert(url, manifests) for url in urls]
        self.sender.deliver(urls)
        return any(unsure)

    def _alert(self, url: str, manifests: dict[str, Manifest]) -> bool:
        apps = [name for name in self.faults if manifests[name]["alert_url"] == url]
        faults = {name: set(map(fault_of, self.faults[name])) for name in apps}
        states = {name: AlertState(**(saved_state.load(name, Topic.ALERTS) or {})) for name in apps}
        news, host = decide(states, faults, time.time()), socket.gethostname()
        if news.broken:
            hidden = [secret for name in news.broken for secret in masking.secrets(manifests[name]["app"])]
            findings = [finding for name in news.broken for finding in self.faults[name]]
            self.sender.post(url, fault_message(host, findings, hidden))
        if news.recovered:
            self.sender.post(url, recovery_message(host, news.recovered))
        for name, state in states.items():
            saved_state.save(name, Topic.ALERTS, vars(state), on_disk=name in (*news.broken, *news.recovered))
        return any(state.untold(faults[name]) or (state.told and not faults[name]) for name, state in states.items())

    def _beat(self, manifests: dict[str, Manifest]) -> None:
        for url in {each["heartbeat_url"] for each in manifests.values() if each["heartbeat_url"]}:
            well = all(self.faults.get(name) == [] for name, each in manifests.items() if each["heartbeat_url"] == url)
            if (
                well
                and not self.sender.is_stuck()
                and time.monotonic() - self.pinged.get(url, -math.inf) >= HEARTBEAT_EVERY
            ):
                self.pinged[url] = time.monotonic()
                self.sender.ping(url)
