"""Deliver alerts and heartbeats, each URL in a thread of its own, so that a slow receiver holds nothing up."""

from __future__ import annotations

import json
import re
import socket
import threading
import time
from collections.abc import Callable
from typing import Any

from ..host import saved_state
from ..host.saved_state import Topic
from ..model.delivery import SENDER, Miss, Route, Undelivered
from ..model.manifest import AlertFormat
from . import formats, web
from .messages import Message, saved_message
from .web import NotDelivered

FIRST_RETRY, LONGEST_RETRY = 2, 60
MOST_WAITING = 20
STUCK_AFTER = 300
REJECTIONS = (400, 413, 422)  # of this message, which would block all later ones


def send(route: Route, message: Message) -> int:
    """One try. The receiver's status, or NotDelivered."""
    form = formats.format_of(route)
    body = json.dumps(formats.body(message, form)).encode()
    status, answer = web.request(route.url, route.proxy, body, read=1000 if form == AlertFormat.TEAMS else 0)
    if inner := re.search(rb"returned HTTP error (\d{3})", answer):  # so a connector of Teams refuses, under a 200
        raise NotDelivered(f"HTTP {int(inner[1])} from Teams", int(inner[1]))
    return status


class AlertSender:
    """Messages wait on disk until they are delivered, in their order. What fails is saved for `status`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.outbox: dict[str, list[Any]] = saved_state.load_or_empty(SENDER, Topic.ALERTS)
        self.misses: dict[str, Undelivered] = saved_state.load_or_empty(SENDER, Topic.UNDELIVERED)  # by KIND URL
        self.routes: dict[str, Route] = {}  # likewise
        self.busy: set[str] = set()

    def configure(self, alerts: dict[str, Route], heartbeats: dict[str, Route]) -> None:
        """What is kept for any other URL is dropped."""
        kinds = {Miss.WAITING: alerts, Miss.DROPPED: alerts, Miss.HEARTBEAT: heartbeats}
        with self.lock:
            self.routes = {f"{kind} {url}": route for kind, own in kinds.items() for url, route in own.items()}
            outbox = {url: messages for url, messages in self.outbox.items() if url in alerts}
            misses = {key: miss for key, miss in self.misses.items() if key in self.routes}
            if (outbox, misses) != (self.outbox, self.misses):
                self.outbox, self.misses = outbox, misses
                self._save()

    def is_stuck(self, url: str | None) -> bool:
        """Whether its alerts have not got through for a while. The heartbeat then stops, so that someone hears."""
        miss = self.misses.get(f"{Miss.WAITING} {url}")
        return miss is not None and time.time() - miss["since"] > STUCK_AFTER

    def post(self, url: str, message: Message) -> None:
        with self.lock:
            waiting = [*self.outbox.get(url, []), message]
            self.outbox[url] = waiting[-MOST_WAITING:]
            if waiting[MOST_WAITING:]:
                self._note(Miss.DROPPED, url, f"more than {MOST_WAITING} were waiting")
            self._save()

    def deliver(self) -> None:
        for url in [url for url, messages in list(self.outbox.items()) if messages]:
            self._in_background(Miss.WAITING, url, self._empty)

    def ping(self, url: str) -> None:
        self._in_background(Miss.HEARTBEAT, url, self._ping)

    def _in_background(self, kind: Miss, url: str, work: Callable[[str], None]) -> None:
        def run() -> None:
            try:
                work(url)
            finally:
                self.busy.discard(key)

        if (key := f"{kind} {url}") not in self.busy:
            self.busy.add(key)
            threading.Thread(target=run, daemon=True).start()

    def _ping(self, url: str) -> None:
        try:
            if route := self.routes.get(f"{Miss.HEARTBEAT} {url}"):
                web.request(url, route.proxy)
                self._note(Miss.HEARTBEAT, url, None)
        except NotDelivered as error:
            print(f"Could not send the heartbeat: {error}.", flush=True)
            self._note(Miss.HEARTBEAT, url, str(error))

    def _empty(self, url: str) -> None:
        pause = FIRST_RETRY
        while (route := self.routes.get(f"{Miss.WAITING} {url}")) and (messages := self.outbox.get(url)):
            if self._is_done_with(route, messages[0], may_drop=bool(messages[1:])):
                with self.lock:
                    self.outbox[url] = [each for each in self.outbox.get(url, []) if each is not messages[0]]
                    self._save()
            else:
                time.sleep(pause)
                pause = min(LONGEST_RETRY, 2 * pause)

    def _is_done_with(self, route: Route, saved: Any, may_drop: bool) -> bool:
        try:
            send(route, saved_message(socket.gethostname(), saved))
        except NotDelivered as error:
            drop = may_drop and error.status in REJECTIONS
            print(f"{'Dropped' if drop else 'Could not send'} an alert: {error}.", flush=True)
            self._note(Miss.DROPPED if drop else Miss.WAITING, route.url, str(error))
            return drop
        self._note(Miss.WAITING, route.url, None)
        return True

    def _note(self, kind: Miss, url: str, cause: str | None) -> None:
        """With no cause, it has got through."""
        with self.lock:
            key = f"{kind} {url}"
            before = self.misses.get(key)
            if cause and key in self.routes:
                since = before["since"] if before and kind != Miss.DROPPED else time.time()
                self.misses[key] = {"kind": kind, "apps": list(self.routes[key].apps), "cause": cause, "since": since}
            else:
                self.misses.pop(key, None)
            if self.misses.get(key) != before:
                self._save()

    def _save(self) -> None:
        saved_state.save(SENDER, Topic.ALERTS, {url: each for url, each in self.outbox.items() if each}, on_disk=True)
        saved_state.save(SENDER, Topic.UNDELIVERED, self.misses, on_disk=True)
