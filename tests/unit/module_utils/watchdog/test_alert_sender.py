"""The delivery of alerts and heartbeats, against mocks on the loopback address."""

import copy
import json
import os
import re
import socket
import ssl
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from harness.waiting import wait_for
from plugins.module_utils.host import saved_state
from plugins.module_utils.host.saved_state import Topic
from plugins.module_utils.inspect.assess import assess
from plugins.module_utils.model.delivery import SENDER, Route, routes
from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.model.finding import Finding, Severity
from plugins.module_utils.model.manifest import no_holds
from plugins.module_utils.watchdog import alert_sender, notifier, trial, web
from plugins.module_utils.watchdog.alert_sender import AlertSender
from plugins.module_utils.watchdog.messages import fault_message, trial_message
from plugins.module_utils.watchdog.notifier import Notifier
from plugins.module_utils.watchdog.web import NotDelivered

HANG_UP = 0
DOWN = Finding("process-down", Severity.ERROR, "shop", "shop-worker", "It is down.", "Harm.", "Fix.")


class Handler(BaseHTTPRequestHandler):
    """A receiver, and a proxy that answers for every host. It gives the server's `answers` in turn, and then 204."""

    tunnel = None

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        seen = {"method": self.command, "path": self.path, "headers": self.headers, "tunnel": self.tunnel}
        self.server.seen.append(SimpleNamespace(**seen, body=body))
        if self.path == "/slow":
            self.server.go_on.wait()
        if status := self.server.answers.pop(0) if self.server.answers else 204:
            self.send_response(status)
            self.send_header("Location", self.server.location)
            self.end_headers()
            self.wfile.write(self.server.reply)

    do_GET = do_POST

    def do_CONNECT(self):
        self.tunnel, status = self.headers, self.server.tunnel_status
        self.send_response(status, "s3cret")
        self.end_headers()
        if status == 200:
            with self.server.tls.wrap_socket(self.connection, server_side=True) as self.request:
                self.setup()
                self.handle_one_request()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """A private CA as they are commonly made, with no key usage, and its certificate for each service's host."""
    folder = tmp_path_factory.mktemp("ca")
    names = ",".join(f"DNS:{url.split('/')[0]}" for url in SERVICES)
    (folder / "empty.cnf").write_text("[req]\ndistinguished_name=dn\n[dn]\n")
    new = "openssl req -config empty.cnf -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    script = f"{new} -subj /CN=ca -keyout ca.key -out ca.pem -addext basicConstraints=critical,CA:TRUE"
    script += f" && {new} -subj /CN=x -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key"
    subprocess.run(f"{script} -addext subjectAltName={names}", shell=True, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def receiver(monkeypatch, authority):
    def only_loopback(host, *arguments, real=socket.getaddrinfo):
        assert host in ("127.0.0.1", "localhost"), "the proxy was passed by"
        return real("127.0.0.1", *arguments)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(os, "environ", {})
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.answers, server.go_on = [], [], threading.Event()
        server.location, server.reply, server.tunnel_status = "/moved", b"", 200
        server.url = f"http://127.0.0.1:{server.server_port}/s3cret"
        server.proxy = f"http://me:s3cret%2F@127.0.0.1:{server.server_port}"
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(authority / "cert.pem", authority / "key.pem")
        server.handle_error = lambda *_: None  # a client that refuses the certificate
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.go_on.set()
        server.shutdown()


@pytest.fixture
def trust(monkeypatch, authority):
    def set_up(strict=False):
        context = ssl.create_default_context(cafile=authority / "ca.pem")
        context.verify_flags = ssl.VERIFY_X509_STRICT if strict else ssl.VERIFY_DEFAULT
        monkeypatch.setattr(ssl, "_create_default_https_context", lambda: context)

    return set_up


@pytest.fixture(autouse=True)
def disk(monkeypatch):
    """A stand-in for the saved state after a reboot: it has only what was saved to disk."""
    kept = {}

    def save(name, topic, value, on_disk=False):
        if on_disk:
            kept[name, topic] = json.loads(json.dumps(value))

    monkeypatch.setattr(saved_state, "save", save)
    monkeypatch.setattr(saved_state, "load", lambda *key: copy.deepcopy(kept.get(key)))
    return kept


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A stand-in on which only pauses take time."""
    pauses = []
    clock = SimpleNamespace(pauses=pauses, sleep=pauses.append, monotonic=lambda: sum(pauses), time=lambda: sum(pauses))
    monkeypatch.setattr(alert_sender, "time", clock)
    monkeypatch.setattr(notifier, "time", clock)
    return clock


def sender_for(*urls):
    sender, own = AlertSender(), {url: Route(url, apps=("shop",)) for url in urls}
    sender.configure(own, own)
    return sender


def message(text):
    return {**trial_message("web1", ["shop"]), "text": text}


def finish(sender):
    wait_for(lambda: not sender.busy, pause=0.01)


def send(url, *texts, sender=None):
    sender = sender or sender_for(url)
    for text in texts:
        sender.post(url, message(text))
    sender.deliver()
    finish(sender)


def ping(url):
    (sender := sender_for(url)).ping(url)
    finish(sender)


def texts(receiver):
    return [request.body["text"].strip("`\n") for request in receiver.seen if request.body]


def fenced(text):
    [inside] = re.fullmatch(r"```\n([^`<>@&]*)\n```", text).groups()
    return inside


# Each mock takes only what the service's own documentation has, and gives the text that it would show.


def slack(body):
    assert set(body) == {"text"} and len(body["text"]) <= 4000
    return fenced(body["text"])


google_chat = mattermost = slack


def discord(body):
    assert body == {"content": body["content"], "allowed_mentions": {"parse": []}} and len(body["content"]) <= 2000
    return fenced(body["content"])


def teams(body):
    [attachment] = body.pop("attachments")
    card = attachment.pop("content")
    blocks = card.pop("body")
    assert body == {"type": "message"}
    assert attachment == {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None}
    assert (card["type"], card["version"]) == ("AdaptiveCard", "1.2")
    runs = [run for block in blocks for run in block["inlines"]]
    assert {each["type"] for each in blocks + runs} == {"RichTextBlock", "TextRun"}
    assert all(run["text"] and "{{" not in run["text"] for run in runs)
    return "\n".join(run["text"] for run in runs)


def unknown(body):
    assert body["text"] == body["content"] and body["allowed_mentions"] == {"parse": []}
    return fenced(body["text"])


def plain_json(body):
    assert (body["event"], body["host"], body["apps"]) == ("problem", "web1", ["shop"])
    assert (body["findings"][0]["id"], "<!channel>" in body["findings"][0]["what"]) == ("process-down", True)
    return body["text"]


SERVICES = {
    "hooks.slack.com/services/T0/B0/s3cret": slack,
    f"chat.example.com/hooks/{'a1' * 13}": mattermost,
    "discord.com/api/webhooks/1/s3cret?thread_id=2": discord,
    "discordapp.com/api/webhooks/1/s3cret/slack": slack,
    "acme.webhook.office.com/webhookb2/s3cret": teams,
    "prod-1.westus.logic.azure.com/workflows/1/triggers/manual/paths/invoke?sig=s3cret": teams,
    "a.b.environment.api.powerplatform.com/powerautomate/automations/direct/workflows/1?sig=s3cret": teams,
    "chat.googleapis.com/v1/spaces/A/messages?key=k&token=s3cret": google_chat,
    "spacebar.example.com/api/webhooks/1/s3cret": unknown,
    "discord.com.example.com/chat.googleapis.com/s3cret": unknown,
}
ODD = "```\n@here <!channel> <users/all> [a](b) {{{DATE(2020-01-01T00:00:00Z)}} \x1b hunter2 " + "x" * 5000
ODD_MESSAGE = fault_message("web1", [replace(DOWN, what=ODD, harm=str(n)) for n in range(20)], ["hunter2"])


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("address", SERVICES)
def test_each_service_gets_its_own_body_through_a_proxy(receiver, trust, scheme, address):
    trust()
    alert_sender.send(Route(f"{scheme}://{address}", proxy=receiver.proxy), ODD_MESSAGE)
    [request] = receiver.seen
    assert not re.search(r"hunter2|u001b", json.dumps(request.body))
    assert SERVICES[address](request.body).startswith("PROBLEM on web1: shop\n")
    assert (request.tunnel or request.headers)["Proxy-Authorization"] == "Basic bWU6czNjcmV0Lw=="
    assert (bool(request.tunnel), "Proxy-Authorization" in request.headers) == (scheme == "https", scheme == "http")
    assert request.path.endswith(address.partition("/")[2])


@pytest.mark.parametrize(
    ("form", "service"),
    [("slack", slack), ("discord", discord), ("teams", teams), ("google_chat", google_chat), ("json", plain_json)],
)
def test_a_format_that_is_set_holds_for_any_url(receiver, form, service):
    alert_sender.send(Route("http://discord.com/api/webhooks/1/x", form, receiver.proxy), ODD_MESSAGE)
    assert service(receiver.seen[0].body).startswith("PROBLEM on web1: shop\n")


def cause(url, proxy=None, form="auto"):
    with pytest.raises(NotDelivered) as error:
        alert_sender.send(Route(url, form, proxy), ODD_MESSAGE)
    assert "s3cret" not in str(error.value)
    return str(error.value)


def test_a_teams_connector_refuses_inside_a_200(receiver):
    receiver.answers, receiver.reply = [200], b"Microsoft Teams endpoint returned HTTP error 429 with ContextId 1"
    assert cause(receiver.url, form="teams") == "HTTP 429 from Teams"


def test_a_failure_of_tls_or_of_the_proxy_is_named(receiver, trust):
    known = "https://chat.example.com/s3cret"
    assert "verification: unable to get local issuer certificate" in cause(known, receiver.proxy)
    assert cause(receiver.url.replace("http", "https")).startswith("TLS failed: ")
    trust(strict=True)
    assert re.search("key usage extension, which Python 3.13", cause(known, receiver.proxy))
    trust()
    assert "Hostname mismatch" in cause("https://s3cret.example.com/", receiver.proxy)
    receiver.tunnel_status = 407
    assert cause(known, receiver.proxy) == "HTTP 407 to CONNECT (through the proxy)"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert cause(known, f"http://127.0.0.1:{closed.getsockname()[1]}") == "Connection refused (through the proxy)"


def test_messages_outlast_a_reboot_and_arrive_once_in_their_order(receiver):
    sender_for(receiver.url).post(receiver.url, message("first"))
    send(receiver.url, "second")
    send(receiver.url)
    assert texts(receiver) == ["first", "second"]
    assert {(each.method, each.headers["Content-Type"]) for each in receiver.seen} == {("POST", "application/json")}


def test_what_format_2_left_is_delivered_in_the_receivers_form(receiver, disk):
    url, text = "http://chat.googleapis.com/v1/spaces/A/messages", "```\nPROBLEM on web1: shop\n\nIt is down.\n```"
    disk[SENDER, Topic.ALERTS] = {url: [{"text": text, "content": text, "allowed_mentions": {"parse": []}}]}
    (sender := AlertSender()).configure({url: Route(url, proxy=receiver.proxy)}, {})
    send(url, sender=sender)
    assert [each.body for each in receiver.seen] == [{"text": text}]


@pytest.fixture
def status(resolved, seen, disk):
    def findings(url="hidden"):
        observed = seen(shop := resolved())
        observed["manifests"]["shop"] |= {"alert_url": url, "heartbeat_url": url}
        observed["undelivered"] = list(disk.get((SENDER, Topic.UNDELIVERED), {}).values())
        assert "s3cret" not in str(observed["undelivered"])
        found = assess(observed, shop)["findings"]
        return [f"{each['severity']} {each['id']}:{each['what'].partition(':')[2]}" for each in found]

    return findings


def test_only_the_newest_twenty_wait(receiver, status):
    send(receiver.url, *map(str, range(25)))
    assert texts(receiver) == list(map(str, range(5, 25)))
    assert status() == ["warning alert-dropped: more than 20 were waiting."]


def test_what_waits_for_a_url_that_is_no_longer_configured_is_dropped(receiver):
    sender_for(receiver.url).post(receiver.url, message("old"))
    sender_for()
    send(receiver.url, "new")
    assert texts(receiver) == ["new"]


@pytest.mark.parametrize(
    ("answer", "why"), [(503, "HTTP 503"), (404, "HTTP 404"), (307, "a redirect"), (HANG_UP, "RemoteDisconnected")]
)
def test_a_failure_is_tried_again_and_is_in_the_log_and_in_status(receiver, capsys, clock, status, answer, why):
    receiver.answers, meanwhile = [answer], []
    clock.sleep = lambda _: meanwhile.extend(status() + status(url=None))
    send(receiver.url, "first", "second")
    assert texts(receiver) == ["first", "first", "second"]
    log = capsys.readouterr().out
    assert f"Could not send an alert: {why}" in log
    assert "s3cret" not in log
    assert [each.startswith(f"error alerts-undelivered: {why}") for each in meanwhile] == [True]
    assert status() == []


@pytest.mark.parametrize("answer", [400, 413, 422])
def test_a_rejected_message_is_dropped_only_if_it_blocks_another(receiver, status, answer):
    receiver.answers = [answer] * 2
    send(receiver.url, "first", "last")
    assert texts(receiver) == ["first", "last", "last"]
    assert status() == [f"warning alert-dropped: HTTP {answer}."]


def test_pauses_double_up_to_a_minute_and_after_five_the_sender_is_stuck_until_one_gets_through(receiver, clock):
    sender, stuck = sender_for(receiver.url), []
    clock.sleep = lambda seconds: (clock.pauses.append(seconds), stuck.append(sender.is_stuck(receiver.url)))
    receiver.answers = [503] * 9
    send(receiver.url, "late", sender=sender)
    assert clock.pauses == [2, 4, 8, 16, 32, 60, 60, 60, 60]
    assert [*stuck, sender.is_stuck(receiver.url)] == [False] * 8 + [True, False]


def test_a_slow_receiver_holds_up_no_other_and_is_not_sent_its_message_twice(receiver):
    slow = receiver.url.replace("s3cret", "slow")
    sender = sender_for(slow, receiver.url)
    for url, text in ((slow, "slow"), (receiver.url, "quick")):
        sender.post(url, message(text))
        sender.deliver()
        wait_for(lambda text=text: text in texts(receiver), pause=0.01)
    receiver.go_on.set()
    finish(sender)
    assert texts(receiver) == ["slow", "quick"]


def test_a_receiver_that_never_answers_is_given_up_on(receiver, monkeypatch, capsys):
    monkeypatch.setattr(web, "PATIENCE", 0.05)
    ping(receiver.url.replace("s3cret", "slow"))
    assert capsys.readouterr().out == "Could not send the heartbeat: no answer within 0.05 s.\n"


def test_a_heartbeat_that_fails_is_in_status_until_one_gets_through(receiver, status):
    receiver.answers = [503]
    ping(receiver.url)
    assert status() == ["warning heartbeat-undelivered: HTTP 503."]
    ping(receiver.url)
    assert ([each.method for each in receiver.seen], status()) == (["GET", "GET"], [])


@pytest.mark.parametrize(("place", "follows"), [("/moved", True), ("http://localhost:{}/moved", False)])
def test_a_login_follows_a_redirect_only_on_its_own_server(receiver, place, follows):
    receiver.answers, receiver.location = [302], place.format(receiver.server_port)
    ping(receiver.url.replace("//", "//me:p%40ss@"))
    login = "Basic bWU6cEBzcw=="
    seen = [(each.path, each.headers["Authorization"]) for each in receiver.seen]
    assert seen == [("/s3cret", login), ("/moved", login if follows else None)]


def test_the_same_server_may_move_to_https_and_not_back_or_to_another_port():
    pairs = [("http://a", "https://a"), ("https://a", "http://a"), ("http://a", "http://a:81")]
    assert [web.is_same_server(*pair) for pair in pairs] == [True, False, False]


def manifest(alert=None, heartbeat=None, **more):
    urls = {"alert_url": alert, "heartbeat_url": heartbeat, "alert_format": "auto", "proxy": None}
    return {**no_holds(), "app": {}, **urls, **more}


def test_apps_that_share_a_url_share_its_proxy_and_format():
    manifests = {"a": manifest("u"), "b": manifest("u", proxy="p", alert_format="teams"), "c": manifest("u")}
    assert routes(manifests, "alert_url") == {"u": Route("u", "teams", "p", ("a", "b", "c"))}


def test_a_test_message_goes_by_the_installed_settings_or_fails_with_the_cause(receiver, monkeypatch):
    monkeypatch.setattr(trial.files, "manifests", lambda: {"shop": manifest(receiver.url, alert_format="json")})
    assert (trial.send_test(["shop"]), receiver.seen[0].body["event"]) == ([204], "test")
    receiver.answers = [403]
    with pytest.raises(StokerError, match="did not get through: HTTP 403"):
        trial.send_test(["shop"])
    with pytest.raises(StokerError, match="no alert URL"):
        trial.send_test(["api"])


@pytest.fixture
def rounds(receiver, clock, monkeypatch):
    """The paths that are requested in some rounds of the monitor. Nothing is saved between them."""
    monkeypatch.setattr(notifier.masking, "secrets", lambda _: [])
    base = receiver.url.removesuffix("s3cret")

    def run(faults, stuck=""):
        manifests = {name: manifest(f"{base}alert-{name}", f"{base}beat-{name}") for name in ("api", "shop")}
        own = Notifier()
        own.sender.misses = {f"waiting {base}alert-{stuck}": {"since": -1000}}
        for _ in range(3):
            own.notify(faults, manifests)
            finish(own.sender)
            clock.sleep(5)
        return sorted(each.path for each in receiver.seen)

    return run


@pytest.mark.parametrize(
    ("faults", "stuck", "paths"),
    [
        ({"api": [], "shop": [DOWN]}, "", ["/alert-shop", "/beat-api"]),
        ({"api": []}, "", ["/beat-api"]),
        ({"api": [], "shop": []}, "shop", ["/beat-api"]),
        ({"shop": [replace(DOWN, id="alerts-undelivered")]}, "", ["/beat-shop"]),
        ({"api": [], "lost": [replace(DOWN, id="manifest-damaged")]}, "", ["/alert-api"]),
    ],
)
def test_what_the_notifier_sends(rounds, faults, stuck, paths):
    assert rounds(faults, stuck) == paths


def test_damaged_saved_state_stops_no_alert(rounds, monkeypatch):
    monkeypatch.setattr(saved_state, "load", lambda *_: json.loads('{"cut sho'))
    assert rounds({"shop": [DOWN]}) == ["/alert-shop"]
