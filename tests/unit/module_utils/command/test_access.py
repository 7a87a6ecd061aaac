"""What reaches root from a caller, and what reaches the caller."""

import json
import pwd

import pytest

from plugins.module_utils.command import access
from plugins.module_utils.command.access import Caller
from plugins.module_utils.command.output import Stream, Terminal
from plugins.module_utils.command.request import read_request
from plugins.module_utils.model.errors import StokerError

APPS = {
    "shop": {"app": {"user": "daemon", "operators": ["bin", "no-such-account"]}, "programs": {"shop-worker": {}}},
    "blog": {"app": {"user": "sys", "operators": []}, "programs": {"blog-worker": {}}},
}
SHOP = {"shop": APPS["shop"]}
GOOD = {"words": ["status"], "folder": "/", "rows": 24}


@pytest.mark.parametrize(
    ("user", "apps"),
    [("root", ["shop", "blog"]), ("daemon", ["shop"]), ("bin", ["shop"]), ("sys", ["blog"]), ("nobody", [])],
)
def test_who_reaches_which_app(user, apps):
    assert list(access.apps_of(Caller(pwd.getpwnam(user).pw_uid), APPS)) == apps


@pytest.mark.parametrize("app", ["", "blog"])
def test_a_finding_about_something_else_keeps_only_its_id_and_weight(app):
    own = {"id": "x", "severity": "error", "app": "shop", "what": "shop's", "harm": "", "fix": ""}
    other = own | {"app": app} | dict.fromkeys(("what", "harm", "fix", "where", "file", "program", "key"), "blog's")
    kept, veiled = access.visible_findings([own, other | {"names": ["blog's"], "supervisor": "blog's"}], SHOP)
    assert (kept, veiled["id"], veiled["severity"]) == (own, "x", "error")
    assert "blog" not in str(veiled)


def test_a_line_that_quotes_anothers_file_is_replaced():
    names = ("shop-worker", "shop-worker@2", "blog-worker")
    lines = [f"Supervisor could not load /etc/supervisor/conf.d/{name}.conf: bad." for name in names]
    assert list(access.visible_lines(lines, SHOP)) == [*lines[:2], access.OTHERS_FILE]


def test_so_is_one_inside_a_finding_about_ones_own_app():
    quoting = {"app": "shop", "what": "It is not rolled out: Supervisor cannot load /opt/blog/workers: bad."}
    assert access.visible_findings([quoting], SHOP) == [{"app": "shop", "what": access.OTHERS_FILE}]


@pytest.mark.parametrize(
    ("path", "folder"),
    [("/srv/shop/current", "/srv/shop"), ("/srv/shop/current/api", "/srv/shop"), ("/var/www/shop", "/var/www")],
)
def test_where_an_operators_release_must_be(path, folder):
    assert access.deploy_folder(path) == folder


@pytest.mark.parametrize(
    "change",
    [{"words": "status"}, {"words": [1]}, {"words": ["a\0"]}, {"folder": "\udcff"}, {"rows": 1e999}, {"rows": None}],
)
def test_a_malformed_request_is_refused(change):
    with pytest.raises(StokerError, match="malformed"):
        read_request(json.dumps(GOOD | change).encode())


def test_a_request_has_no_further_keys():
    assert read_request(json.dumps(GOOD | {"uid": 0}).encode()) == GOOD


@pytest.mark.parametrize(
    ("is_terminal", "no_colour", "start"),
    [(True, "", "\x1b[31merror:\x1b[0m"), (True, "1", "error:"), (False, "", "error:")],
)
def test_only_our_own_colour_reaches_a_terminal(capsys, monkeypatch, is_terminal, no_colour, start):
    monkeypatch.setenv("NO_COLOR", no_colour)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    Terminal().write(Stream.OUT, ["error: é\x1b[2J\x9b\n\u202e."])
    assert capsys.readouterr().out == f"{start} é [2J   .\n"
