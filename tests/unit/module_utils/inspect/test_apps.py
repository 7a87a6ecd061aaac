import pytest

from plugins.module_utils.inspect import apps


@pytest.mark.parametrize("answer", [{"closed": 5}, {"stores": [1]}, {"stores": {"cache": None}}, {"jobs": [1]}])
def test_an_answer_that_the_rules_cannot_read_is_the_apps_own_failure(resolved, monkeypatch, answer):
    shop = resolved(answer)
    monkeypatch.setattr(apps, "_boot", lambda _, facts, *__: facts.update(boot=shop.boot))
    assert apps.inspect_app(shop.app, {"releases": {}, "script": "<?php"}, {}, True)["boot"]["check_failed"]


def test_a_good_answer_stays(resolved, monkeypatch):
    shop = resolved(workers=[{"processes": "auto"}, {"name": "b", "max_processes": "auto"}])
    monkeypatch.setattr(apps, "_boot", lambda _, facts, *__: facts.update(boot=shop.boot))
    assert apps.inspect_app(shop.app, {"releases": {}, "script": "<?php"}, {}, True)["boot"] == shop.boot
