"""Deliver alerts and heartbeats, each URL in a thread of its own, so that a slow receiver holds nothing up."""

from __future__ import annotations

import base64
import http.client
import json
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Collection
from typing import Any

from ..host import saved_state
from ..host.saved_state import Topic

PATIENCE = 10
FIRST_RETRY, LONGEST_RETRY = 2, 60
MOST_WAITING = 20
STUCK_AFTER = 300
REJECTIONS = (400, 413, 422)  # of this message, which would block all later ones
OUTBOX = "_outbox"  # no app can have this name


class AlertSender:
    """Messages wait on disk until they are delivered, in their order. A URL is a secret, and is never logged."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.outbox: dict[str, list[Any]] = saved_state.load(OUTBOX, Topic.ALERTS) or {}
        self.busy: set[str] = set()
        self.failing_since: dict[str, float] = {}

    def is_stuck(self) -> bool:
        """Whether alerts have not got through for a while. The heartbeat then stops, so that someone hears of it."""
        return any(time.monotonic() - since > STUCK_AFTER for since in list(self.failing_since.values()))

    def post(self, url: str, message: dict[str, Any]) -> None:
        with self.lock:
            self.outbox[url] = [*self.outbox.get(url, []), message][-MOST_WAITING:]
            self._save()

    def deliver(self, urls: Collection[str]) -> None:
        """What waits for a URL that is no longer configured is dropped."""
        with self.lock:
            if set(self.outbox) - set(urls):
                self.outbox = {url: messages for url, messages in self.outbox.items() if url in urls}
                self._save()
            waiting = [url for url, messages in self.outbox.items() if messages]
        for url in waiting:
            self._in_background(url, self._empty)

    def ping(self, url: str) -> None:
        self._in_background(url, lambda url: _request(url, None, "the heartbeat"))

    def _in_background(self, url: str, work: Callable[[str], object]) -> None:
        def run() -> None:
            try:
                work(url)
            finally:
                self.busy.discard(url)

        if url not in self.busy:
            self.busy.add(url)
            threading.Thread(target=run, daemon=True).start()

    def _empty(self, url: str) -> None:
        pause = FIRST_RETRY
        while messages := self.outbox.get(url):
            if _request(url, json.dumps(messages[0]).encode(), "an alert", may_drop=bool(messages[1:])):
                self.failing_since.pop(url, None)
                with self.lock:
                    self.outbox[url] = [each for each in self.outbox.get(url, []) if each is not messages[0]]
                    self._save()
            else:
                self.failing_since.setdefault(url, time.monotonic())
                time.sleep(pause)
                pause = min(LONGEST_RETRY, 2 * pause)
        self.failing_since.pop(url, None)

    def _save(self) -> None:
        saved_state.save(OUTBOX, Topic.ALERTS, {url: each for url, each in self.outbox.items() if each}, on_disk=True)


def _request(url: str, body: bytes | None, what: str, may_drop: bool = False) -> bool:
    """True if there is no need to try again."""
    headers = {"User-Agent": "stoker.laravel", **({"Content-Type": "application/json"} if body else {})}
    parts = urllib.parse.urlsplit(url)
    login, _, address = parts.netloc.rpartition("@")
    if login:
        headers["Authorization"] = f"Basic {base64.b64encode(urllib.parse.unquote(login).encode()).decode()}"
    request = urllib.request.Request(parts._replace(netloc=address).geturl(), body, headers)
    try:
        with urllib.request.urlopen(request, timeout=PATIENCE) as answer:
            if not body or answer.url == request.full_url:
                return True
            cause = "a redirect, which drops the message"
    except urllib.error.HTTPError as error:
        cause = f"HTTP {error.code}"
        if may_drop and error.code in REJECTIONS:
            print(f"Dropped {what}: {cause}.", flush=True)
            return True
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = type(getattr(error, "reason", error)).__name__
    print(f"Could not send {what}: {cause}.", flush=True)
    return False
