"""Hand-written daemons, process controls, and the programs that the collection wrote for both."""

import json

import pytest
import yaml

from plugins.module_utils.inspect import discovery, installations
from plugins.module_utils.model import paths
from plugins.module_utils.model.program import DesiredState, Runner, program_spec
from plugins.plugin_utils.plan import render
from plugins.plugin_utils.variables import controls
from plugins.plugin_utils.variables.settings import read_settings

SECRET = "hunter2"
REVERB = "php APP/artisan reverb:start --host=0.0.0.0 --port 8080"


def app_of(audit):
    [app] = yaml.safe_load(audit.yaml)["queue_workers_apps"]
    return app


@pytest.mark.parametrize(
    ("keys", "ids"),
    [
        ({}, set()),
        ({"stopwaitsecs": None, "stopasgroup": "true", "stopsignal": "HUP"}, set()),
        ({"command": "php APP/artisan consume orders --once --timeout=soon"}, set()),
        ({"command": "php APP/artisan schedule:work"}, set()),
        ({"command": "sh -c 'php APP/artisan config:cache && exec php APP/artisan pulse:check'"}, set()),
        ({"user": None, "autorestart": None, "startretries": None}, {"root-user", "autorestart", "start-retries"}),
        ({"command": "php TMP/shop/releases/1/artisan pulse:check"}, {"release-pinned"}),
        ({"command": "php TMP/gone/artisan pulse:check"}, {"not-deployed"}),
        ({"command": "php APP/artisan gone:serve"}, {"daemon-command"}),
        ({"command": f"{REVERB} >> log"}, {"command-invalid"}),
        ({"stdout_logfile": "APP/w.log"}, {"log-writable"}),
    ],
)
def test_a_daemon_gets_the_rules_that_fit_it(site, keys, ids):
    boot = {
        "unknown_commands": ["gone:serve"],
        "missing_functions": ["pcntl_alarm"],
        "cache": {"name": "a", "driver": "array"},
    }
    assert site.audit(site.program(**{"command": REVERB, **keys}), boot=boot).ids() == ids


@pytest.mark.parametrize(
    "keys",
    [
        {"command": "php APP/artisan migrate --force"},
        {"command": "sh -c 'while true; do php APP/artisan schedule:run; sleep 60; done'"},
        {"command": "php APP/artisan warm:up", "autorestart": "false", "startsecs": 0},
        {"command": "sh -c 'php APP/artisan reverb:start & php APP/artisan pulse:check'"},
    ],
)
def test_what_is_not_one_lasting_command_is_no_daemon(site, keys):
    assert site.audit(site.program(**keys)).host["programs"] == []


def test_daemons_are_offered_and_one_that_is_off_keeps_its_name(site):
    audit = site.audit(
        site.program(name="shop-reverb", command=f"nice {REVERB}", stopsignal="INT", umask="002"),
        site.program(name="pulse", command="php APP/artisan --env staging pulse:check", stopwaitsecs=None),
        site.program(name="shop-pulse", command="php APP/artisan pulse:work", autostart="false"),
    )
    reverb = {"name": "reverb", "command": "reverb:start --host=0.0.0.0 --port 8080", "stopwaitsecs": 120}
    assert (app_of(audit)["workers"], app_of(audit)["daemons"]) == (
        [],
        [reverb | {"nice": 10, "umask": "002"}, {"name": "pulse-2", "command": "pulse:check --env staging"}],
    )
    assert "stopsignal=INT" in audit.yaml
    assert "does not run. It stays" in audit.yaml
    assert "TO DO" not in audit.yaml


def test_processes_with_commands_of_their_own_need_a_decision(site):
    keys = {"numprocs": 2, "process_name": "w%(process_num)d"}
    audit = site.audit(site.program(command="php APP/artisan serve --port=80%(process_num)02d", **keys))
    assert "TO DO: its processes had different commands" in audit.yaml


def test_what_may_be_secret_becomes_a_reference(site):
    php = f"php -d memory_limit=1G -d mysqli.default_pw=abc -d odd={SECRET} APP/artisan"
    audit = site.audit(
        site.program(name="d", command=f"{php} consume orders {SECRET} --token=abc --password abc -p abc -p{SECRET}"),
        site.program(f"--name {SECRET}", serverurl=f"http://me:{SECRET}@localhost"),
        site.program(name="h", command=f"{php} horizon"),
    )
    app = app_of(audit)
    hidden = {number: f"{{{{ vault_shop_d_argument_{number} }}}}" for number in (2, 5, 7, 8)}
    assert app["daemons"][0]["command"] == [
        *("consume", "orders", hidden[2], "--token={{ vault_shop_d_token }}"),
        *("--password", hidden[5], "-p", hidden[7], hidden[8]),
    ]
    assert app["horizon"]["php_ini"] == {
        "memory_limit": "1G",
        "mysqli.default_pw": "{{ vault_shop_horizon_mysqli_default_pw }}",
        "odd": "{{ vault_shop_horizon_odd }}",
    }
    assert app["workers"][0]["arguments"] == ["--name={{ vault_shop_w_name }}"]
    assert "TO DO: define vault_shop_horizon_mysqli_default_pw, vault_shop_horizon_odd," in audit.yaml
    assert "site refuses" not in audit.yaml
    assert SECRET not in json.dumps(audit.host)


def test_each_key_of_supervisor_options_is_carried():
    assert discovery.CARRIED_KEYS.keys() == controls.SUPERVISOR_OPTIONS.keys()


@pytest.mark.parametrize("state", DesiredState)
def test_the_collections_own_programs_are_clean(site, monkeypatch, state):
    own = {"nice": 5, "php_ini": {"mysqli.default_pw": SECRET}, "supervisor_options": {"startsecs": 9, "priority": 1}}
    worker = {"name": "w", "connection": "sqs", "retry_after": 90, "max_processes": 5, "arguments": "-q --name=x"}
    given = {"name": "shop", "path": str(site.app), "user": "nobody", "log_dir": "/var/log", "umask": "002"}
    given |= {"workers": [worker | own], "daemons": [{"name": "d", "command": "reverb:start", **own}]}
    [app] = read_settings({"queue_workers_apps": [given | {"ignore": ["option-unsupported:shop-w"]}]}).apps
    runner = Runner("/usr/bin/php", "/")
    specs = [
        program_spec(app, "shop-w", app["workers"][0], runner, state, 120, 5) | {"groups": [3, 2]},
        program_spec(app, "shop-d", app["daemons"][0], runner, state, 30, 5),
    ]
    files = {paths.program_of(each["path"]): each["text"] for spec in specs for each in render.program_files(app, spec)}
    for name in paths.OWN_SERVICES:
        files[name] = render.rendered("service.conf.j2", paths.program_file(name), name=name)["text"]
    monkeypatch.setattr(discovery.files, "manifests", lambda: {"shop": {"app": app, "margin": 5, "inspect": True}})
    keys, inspect = [], installations.Installations._inspect
    monkeypatch.setattr(
        installations.Installations, "_inspect", lambda self, key: keys.append(key) or inspect(self, key)
    )

    audit = site.audit(files=files, boot={"options": ["timeout", "tries", "backoff", "sleep", "max-time"]})
    assert {name: audit.ids(name) for name in audit.verdicts} == {"shop-w": set(), "shop-w@3": set(), "shop-d": set()}
    assert [dict(key.php_ini) for key in keys] == [{"mysqli.default_pw": SECRET}]
    assert SECRET not in json.dumps(audit.host)
    assert yaml.safe_load(audit.yaml)["queue_workers_apps"] is None
