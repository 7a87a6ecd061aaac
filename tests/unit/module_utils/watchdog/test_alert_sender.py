"""The alert sender, against a receiver on the loopback address."""

import copy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from harness.waiting import wait_for
from plugins.module_utils.watchdog import alert_sender
from plugins.module_utils.watchdog.alert_sender import AlertSender

HANG_UP = 0


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `answers` in turn, and then 204. At /slow it first waits for `go_on`."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        self.server.seen.append(SimpleNamespace(method=self.command, path=self.path, headers=self.headers, body=body))
        if self.path == "/slow":
            self.server.go_on.wait()
        if status := self.server.answers.pop(0) if self.server.answers else 204:
            self.send_response(status)
            self.send_header("Location", "/moved")
            self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.answers, server.go_on = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.go_on.set()
        server.shutdown()


@pytest.fixture(autouse=True)
def _disk(monkeypatch):
    """A stand-in for the saved state after a reboot: it has only what was saved to disk."""
    kept = {}

    def save(name, topic, value, on_disk=False):
        if on_disk:
            kept[name, topic] = copy.deepcopy(value)

    monkeypatch.setattr(alert_sender, "saved_state", SimpleNamespace(save=save, load=lambda *key: kept.get(key)))


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A stand-in on which only the sender's pauses take time."""
    pauses = []
    clock = SimpleNamespace(pauses=pauses, sleep=pauses.append, monotonic=lambda: sum(pauses))
    monkeypatch.setattr(alert_sender, "time", clock)
    return clock


def send(sender, url, *texts):
    for text in texts:
        sender.post(url, {"text": text})
    sender.deliver([url])
    wait_for(lambda: not sender.busy, pause=0.01)


def texts(receiver):
    return [request.body["text"] for request in receiver.seen if request.body]


def test_messages_outlast_a_reboot_and_arrive_once_in_their_order(receiver):
    AlertSender().post(receiver.url, {"text": "first"})
    send(AlertSender(), receiver.url, "second")
    send(AlertSender(), receiver.url)
    assert texts(receiver) == ["first", "second"]
    assert {(each.method, each.headers["Content-Type"]) for each in receiver.seen} == {("POST", "application/json")}


def test_only_the_newest_twenty_wait(receiver):
    send(AlertSender(), receiver.url, *range(25))
    assert texts(receiver) == list(range(5, 25))


def test_what_waits_for_a_url_that_is_no_longer_configured_is_dropped(receiver):
    AlertSender().post(receiver.url, {"text": "old"})
    AlertSender().deliver([])
    send(AlertSender(), receiver.url, "new")
    assert texts(receiver) == ["new"]


@pytest.mark.parametrize(
    ("answer", "cause"), [(503, "HTTP 503"), (404, "HTTP 404"), (302, "a redirect"), (HANG_UP, "RemoteDisconnected")]
)
def test_a_failure_is_tried_again_and_logged_without_the_url(receiver, capsys, answer, cause):
    receiver.answers = [answer]
    send(AlertSender(), receiver.url, "first", "second")
    assert texts(receiver) == ["first", "first", "second"]
    log = capsys.readouterr().out
    assert f"Could not send an alert: {cause}" in log
    assert "s3cret" not in log


@pytest.mark.parametrize("answer", [400, 413, 422])
def test_a_rejected_message_is_dropped_only_if_it_blocks_another(receiver, answer):
    receiver.answers = [answer] * 2
    send(AlertSender(), receiver.url, "first", "last")
    assert texts(receiver) == ["first", "last", "last"]


def test_pauses_double_up_to_a_minute_and_after_five_the_sender_is_stuck_until_one_gets_through(receiver, clock):
    sender, stuck = AlertSender(), []
    clock.sleep = lambda seconds: (clock.pauses.append(seconds), stuck.append(sender.is_stuck()))
    receiver.answers = [503] * 9
    send(sender, receiver.url, "late")
    assert clock.pauses == [2, 4, 8, 16, 32, 60, 60, 60, 60]
    assert [*stuck, sender.is_stuck()] == [False] * 8 + [True, False]


def test_a_slow_receiver_holds_up_no_other_and_is_not_sent_its_message_twice(receiver):
    sender, slow = AlertSender(), receiver.url.replace("s3cret", "slow")
    for url, text in ((slow, "slow"), (receiver.url, "quick")):
        sender.post(url, {"text": text})
        sender.deliver([slow, receiver.url])
        wait_for(lambda text=text: text in texts(receiver), pause=0.01)
    receiver.go_on.set()
    wait_for(lambda: not sender.busy, pause=0.01)
    assert texts(receiver) == ["slow", "quick"]


def test_a_receiver_that_never_answers_is_given_up_on(receiver, monkeypatch, capsys):
    monkeypatch.setattr(alert_sender, "PATIENCE", 0.05)
    sender = AlertSender()
    sender.ping(receiver.url.replace("s3cret", "slow"))
    wait_for(lambda: not sender.busy, pause=0.01)
    assert capsys.readouterr().out == "Could not send the heartbeat: TimeoutError.\n"


def test_a_login_in_the_url_is_sent_as_a_header(receiver):
    send(AlertSender(), receiver.url.replace("//", "//me:p%40ss@"), "hello")
    assert [each.headers["Authorization"] for each in receiver.seen] == ["Basic bWU6cEBzcw=="]


@pytest.mark.parametrize(("answer", "paths", "failures"), [(503, ["/s3cret"], 1), (302, ["/s3cret", "/moved"], 0)])
def test_a_heartbeat_is_one_get_that_may_be_redirected(receiver, capsys, answer, paths, failures):
    sender, receiver.answers = AlertSender(), [answer]
    sender.ping(receiver.url)
    wait_for(lambda: not sender.busy, pause=0.01)
    assert [(each.method, each.path) for each in receiver.seen] == [("GET", path) for path in paths]
    assert capsys.readouterr().out.count("Could not send") == failures
