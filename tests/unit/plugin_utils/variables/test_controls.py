"""Process controls as people write them, and those that would undo a safety rule."""

import pytest

from plugins.module_utils.model.errors import StokerError
from plugins.plugin_utils.variables.settings import read_settings


def app_with(**keys):
    return read_settings({"queue_workers_apps": [{"name": "shop", "path": "/srv/shop", **keys}]}).apps[0]


@pytest.mark.parametrize(
    ("key", "given", "expected"),
    [
        ("umask", "002", "002"),
        ("umask", 2, "002"),
        ("umask", "0027", "027"),
        ("umask", "077", "077"),
        ("max_memory", 129, 129),
        ("nice", "10", 10),
        ("arguments", "--quiet  --name='a b'", ["--quiet", "--name=a b"]),
        ("arguments", ["-vv"], ["-vv"]),
        (
            "php_ini",
            {"memory_limit": -1, "opcache.enable_cli": True},
            {"memory_limit": "'-1'", "opcache.enable_cli": "1"},
        ),
        (
            "php_ini",
            {"error_reporting": "E_ALL & ~E_NOTICE", "a": "${HOME};x"},
            {"a": "'${HOME};x'", "error_reporting": "E_ALL & ~E_NOTICE"},
        ),
        ("supervisor_options", {"priority": "10", "stdout_syslog": "yes"}, {"priority": "10", "stdout_syslog": "True"}),
    ],
)
def test_read(key, given, expected):
    assert app_with(workers={key: given})["workers"][0][key] == expected


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"umask": 0o22}, "in quotes"),
        ({"umask": "775"}, 'write "002"'),
        ({"workers": {"umask": "0644"}}, 'write "022"'),
        ({"horizon": {"umask": "660"}}, 'write "007"'),
        ({"umask": "177"}, 'write "077"'),
        ({"workers": {"max_memory": 100}}, "must be above memory, which is 128 by default"),
        ({"nice": -5}, "Only root may go below 0"),
        ({"php_ini": {"memory_limit": 512}}, "would take for bytes"),
        ({"workers": {"arguments": "--timeout=900"}}, "Use the key timeout"),
        ({"workers": {"arguments": ["--timeout 900"]}}, "Use the key timeout"),
        ({"workers": {"arguments": "--once"}}, "has to last"),
        ({"workers": {"arguments": "redis"}}, "only options"),
        ({"workers": {"supervisor_options": {"User": "root"}}}, "Use the key user"),
        ({"workers": {"supervisor_options": {"stopsignal": "KILL"}}}, "a safety rule rests on it"),
        ({"workers": {"processes": 4, "max_processes": 2}}, "below processes"),
        ({"workers": {"processes": "auto", "max_processes": 9}}, "must be a number"),
        ({"workers": {"memory": 512, "max_memory": 64}}, "must be above memory"),
        ({"guard": False, "workers": {"max_processes": 9}}, "guard is false"),
        ({"daemons": {"name": "w", "command": "php artisan queue:work redis"}}, "Use the app's key workers"),
        ({"daemons": {"name": "w", "command": "q:w"}}, "Use the app's key workers"),
        ({"daemons": {"name": "h", "command": "horizon"}}, "Use the app's key horizon"),
        ({"daemons": {"name": "r", "command": "reverb:start > /tmp/log"}}, "no shell runs it"),
        ({"daemons": {"name": "worker", "command": "reverb:start"}}, "program name 'shop-worker' 2 times"),
    ],
)
def test_refused(keys, words):
    with pytest.raises(StokerError, match=words):
        app_with(**keys)


def test_a_daemons_command_may_start_with_php_artisan():
    daemon = {"name": "reverb", "command": "php8.4 /srv/shop/artisan reverb:start --port=8080"}
    assert app_with(daemons=daemon)["daemons"][0]["command"] == ["reverb:start", "--port=8080"]
