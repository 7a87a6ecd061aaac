import copy

import pytest

from plugins.module_utils.model.errors import StokerError
from plugins.plugin_utils.variables.settings import read_settings, variable_specs

SHOP = {"name": "shop", "path": "/srv/shop/current"}


def app(**keys):
    return read_settings({"queue_workers_apps": [{**SHOP, **keys}]}).apps[0]


def refusal(apps, **variables):
    with pytest.raises(StokerError) as error:
        read_settings({"queue_workers_apps": apps, **variables})
    return str(error.value)


def test_a_name_and_a_path_give_one_safe_worker():
    shop = app()
    [worker] = shop["workers"]
    assert (shop["user"], shop["php"], shop["log_dir"]) == ("shop", "php", "/var/log/queue-workers/shop")
    assert (shop["log_max_size"], shop["log_backups"], shop["horizon"]) == (20 * 1024 * 1024, 5, None)
    expected = {
        "name": "worker",
        "processes": 2,
        "timeout": 60,
        "tries": 3,
        "backoff": [10],
        "sleep": 3,
        "max_time": 3600,
    }
    assert {key: worker[key] for key in expected} == expected


@pytest.mark.parametrize(("keys", "count"), [({"horizon": True}, 0), ({"workers": []}, 0), ({"horizon": False}, 1)])
def test_the_default_worker_is_only_for_an_app_with_nothing_else(keys, count):
    assert len(app(**keys)["workers"]) == count


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ({"path": " /srv//shop/./current/ "}, {}),
        ({"scheduler": "yes"}, {"scheduler": True}),
        ({"scheduler": "False"}, {}),
        ({"horizon": "true"}, {"horizon": {}}),
        ({"log_max_size": "20M"}, {}),
        ({"log_max_size": "20 mb"}, {}),
        ({"log_max_size": 20971520}, {}),
        ({"log_max_size": "0.5GiB"}, {"log_max_size": "512MB"}),
        ({"environment": None, "workers": None, "user": "", "ignore": None}, {}),
        ({"environment": {"A": 1, "B": True}}, {"environment": {"B": "true", "A": "1"}}),
        ({"workers": {"timeout": "70"}}, {"workers": [{"timeout": 70}]}),
        ({"workers": [{"timeout": 70.0, "processes": " 3"}]}, {"workers": [{"timeout": 70, "processes": 3}]}),
        ({"workers": [{"queue": "high, default,"}]}, {"workers": [{"queue": ["high", "default"]}]}),
        ({"workers": [{"queue": ["high, default", 7]}]}, {"workers": [{"queue": ["high", "default", "7"]}]}),
        ({"workers": [{"backoff": "1, 5"}]}, {"workers": [{"backoff": [1, 5]}]}),
        ({"workers": [{"backoff": 10, "queue": []}]}, {}),
    ],
)
def test_input_as_typed_is_the_same_as_clean_input(typed, clean):
    assert app(**typed) == app(**clean)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"name": "../x"}, "].name must be up to 64 letters"),
        ({"name": None}, "].name is required"),
        ({"path": "srv/shop"}, "path must be an absolute path"),
        ({"path": "/srv/../etc"}, "path must be an absolute path"),
        ({"path": None}, "path is required"),
        ({"path": "/srv/a\nuser=root"}, "path has a line break"),
        ({"user": "1000"}, "user must be the name of an account"),
        ({"user": "-r"}, "user must be the name of an account"),
        ({"php": "php -d x=1"}, "php must be one binary"),
        ({"php": "bin/php"}, "php must be an absolute path"),
        ({"state": "gone"}, "state must be one of present, absent"),
        ({"schedular": True}, "Did you mean 'scheduler'?"),
        ({"timeout": 5}, "It belongs under workers."),
        ({"scheduler": "maybe"}, "must be true or false, not 'maybe'"),
        ({"horizon": [1]}, "horizon must be true or false, not a list"),
        ({"log_max_size": 20}, "such as 20MB"),
        ({"log_backups": 0}, "must be 1 or more"),
        ({"ignore": ["timeout-retry-after"]}, "cannot switch off"),
        ({"ignore": "root-user"}, "cannot switch off"),
        ({"environment": {"A B": "x"}}, "A B is not a usable name"),
        ({"environment": {"A": None}}, "A must be text"),
        ({"environment": {"A": "x" * 32769}}, "A is longer than the limit of 32 KB"),
        ({"environment": {"A": "é" * 16385}}, "A is longer than the limit of 32 KB"),
        ({"workers": "worker"}, "workers[0] must be a mapping"),
        ({"workers": [{"numprocs": 2}]}, "Did you mean 'processes'?"),
        ({"workers": [{"timeout": True}]}, "timeout must be a number with no unit, not true"),
        ({"workers": [{"timeout": "5m"}]}, "timeout must be a number with no unit, not '5m'"),
        ({"workers": [{"timeout": -1}]}, "must not be negative"),
        ({"workers": [{"timeout": 1.5}]}, "must be a whole number"),
        ({"workers": [{"timeout": "1.000"}]}, "must be a whole number"),
        ({"workers": [{"timeout": 10**400}]}, "must be between 0 and"),
        ({"workers": [{"sleep": 1.5}]}, "must be whole, or below 1"),
        ({"workers": [{"processes": "many"}]}, "a whole number, or auto"),
        ({"workers": [{"connection": "--once"}]}, "would be taken for an option"),
        ({"workers": [{}, {}]}, "the program name 'shop-worker' 2 times"),
        ({"workers": [{"name": "horizon"}], "horizon": True}, "the program name 'shop-horizon' 2 times"),
        ({"workers": [{"processes": 4001}]}, "the limit is 4000"),
        ({"workers": [{"name": f"w{n}"} for n in range(1001)]}, "the limit is 1000"),
    ],
)
def test_bad_input_is_named(keys, words):
    message = refusal([{**SHOP, **keys}])
    assert words in message
    assert "have 1 problem." in message


@pytest.mark.parametrize("value", ["'s3cret", 's3cret"', "s3'c\"ret", "s3'c\\ret", "s3\ncret"])
def test_a_value_that_supervisor_would_corrupt_is_refused_by_name_only(value):
    message = refusal([{**SHOP, "environment": {"TOKEN": value}}])
    assert "TOKEN" in message
    assert "s3" not in message


def test_names_that_collide_across_apps():
    apps = [{**SHOP, "name": "a", "workers": {"name": "b-c"}}, {**SHOP, "name": "a-b", "workers": {"name": "c"}}]
    assert "the program name 'a-b-c' 2 times" in refusal(apps)
    assert "the app name 'shop' 2 times" in refusal([SHOP, SHOP])


def test_an_empty_list_of_apps_must_be_written_as_one():
    assert "queue_workers_apps is required" in refusal(None, queue_workers_exclusive=True)


def test_an_absent_app_needs_only_its_name():
    assert read_settings({"queue_workers_apps": {"name": "shop", "state": "absent"}}).apps[0]["state"] == "absent"


def test_the_input_is_left_as_it_was():
    given = {"queue_workers_apps": [{**SHOP, "workers": [{"queue": "a,b"}]}]}
    before = copy.deepcopy(given)
    read_settings(given)
    assert given == before


@pytest.mark.parametrize("huge", ["9" * 400, 10**400, 10**5000, -(10**5000), float("inf"), "nan"], ids=range(6))
def test_a_huge_number_is_refused_briefly_under_every_key(huge):
    specs = variable_specs()["queue_workers_apps"]["options"]
    numeric = [key for key, spec in specs["workers"]["options"].items() if spec["type"] in ("int", "float")]
    keys = [{key: huge} for key in ("log_max_size", "log_backups", "max_queue_size", "scheduler", "horizon", "state")]
    keys += [{"workers": [{key: huge}]} for key in (*numeric, "processes", "backoff")]
    for each in [*keys, {huge: 1}]:
        assert len(refusal([SHOP | each])) < 500


@pytest.mark.parametrize("where", [lambda keys: keys, lambda keys: {"environment": keys}])
def test_many_bad_keys_give_a_bounded_refusal(where):
    assert len(refusal([SHOP | where({f"{number}-{'k' * 200}": 1 for number in range(20_000)})])) < 30_000


@pytest.mark.parametrize(
    "apps",
    [
        [SHOP | {"DB_PASSWORD=s3cret": None}],
        [SHOP | {"environment": {"DB_PASSWORD:s3cret": None}}],
        [SHOP | {"environment": {"DB_PASSWORD": "ab", "s3cret": None}}],
        [SHOP | {"workers": "DB_PASSWORD=s3cret"}],
        '[{"environment": {"A": "s3cret"}}]',
    ],
)
def test_a_misplaced_secret_is_not_shown(apps):
    assert "s3cret" not in refusal(apps)


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"proxy": "me:s3cret@proxy:3128"}, "proxy must be http://HOST:PORT"),
        ({"proxy": "https://me:s3cret@proxy:3128"}, "proxy must be http://HOST:PORT"),
        ({"proxy": "http://me:1/s3cret@proxy:3128"}, "Percent-encode"),
        ({"alert_format": "https://chat/s3cret"}, "must be one of auto, slack, discord, teams, google_chat, json"),
        ({"alert_test": "true"}, "alert_test needs queue_workers_alert_url"),
    ],
)
def test_bad_settings_of_alerts_are_refused_without_their_secrets(variables, words):
    text = refusal([], **{f"queue_workers_{name}": value for name, value in variables.items()})
    assert (words in text, "s3cret" in text) == (True, False)
