"""One app's change, and its way back."""

from types import SimpleNamespace

import pytest

from plugins.module_utils.host import files
from plugins.module_utils.model import paths
from plugins.module_utils.model.change import Operation
from plugins.module_utils.model.errors import StokerError

FAILED = "shop-worker:shop-worker_00 exits before it has polled its queue."
RESTORED = "shop: the previous config was restored."


def test_a_change_that_works_stays(server):
    assert server.failures(server.change(shop=2)) == []
    assert (server.working(), files.unfinished()) == ({"shop-worker": 2}, [])


def test_a_change_that_fails_is_undone(server):
    before = server.disk()
    assert server.failures(server.change(shop=99)) == [FAILED, RESTORED]
    assert (server.disk(), server.working()) == (before, {"shop-worker": 1})


def test_a_new_app_that_fails_leaves_nothing_and_takes_no_other_back(server):
    assert server.failures(server.change(shop=2, blog=99))[1:] == ["blog: the previous config was restored."]
    assert (list(files.by_app()), server.working()) == (["shop", None], {"shop-worker": 2})


def test_a_rename_that_fails_brings_the_old_name_back(server):
    before, change = server.disk(), server.change(shop=None, blog=99)
    change["apps"][1]["succeeds"] = ["shop"]
    assert RESTORED in server.failures(change)
    assert (server.disk(), server.working()) == (before, {"shop-worker": 1})


def test_a_removal_leaves_only_the_shared_files(server):
    assert server.failures(server.change(shop=None)) == []
    assert (server.disk(), server.groups) == (([files.read(paths.LAUNCHER)], []), {})


def test_after_an_interrupted_change_the_way_back_is_to_what_was_verified(server):
    before = server.disk()
    server.interrupt(server.change(shop=2))
    assert files.unfinished() == ["shop"]
    assert server.failures(server.change(shop=99))[-1] == RESTORED
    assert (server.disk(), server.working()) == (before, {"shop-worker": 1})


def test_a_stop_since_the_interrupted_change_outlasts_the_way_back(server):
    server.interrupt(server.change(shop=2))
    server.run(server.update("shop", Operation.UPDATE, state="stopped"))
    assert server.failures(server.change(shop=99))[-1] == RESTORED
    text = files.text_of(paths.program_file("shop-worker"))
    assert ("--tries=1 " in text, "autostart=false ; stopped on purpose" in text) == (True, True)
    assert (files.manifest("shop")["programs"]["shop-worker"]["state"], server.working()) == ("stopped", {})


def test_a_restart_that_fails_has_nothing_to_go_back_to(server):
    server.interrupt(server.change(shop=99))
    assert server.failures(server.update("shop", Operation.RESTART, stopwaitsecs=7)) == [FAILED]
    assert "stopwaitsecs=7\n" in files.text_of(paths.program_file("shop-worker"))
    assert files.unfinished() == ["shop"]


def test_a_plan_that_is_outdated_changes_nothing(server):
    late = server.change(shop=3)
    server.run(server.change(shop=2))
    assert (server.run(late)["state"], server.working()) == ("outdated", {"shop-worker": 2})


def test_somebody_elses_file_is_not_overwritten(server):
    files.write({"path": paths.program_file("blog-worker"), "text": "; mine\n", "mode": 0o644, "owner": "root"})
    before = server.disk()
    with pytest.raises(StokerError, match="holds more than the workers of 'blog'"):
        server.run(server.change("second", shop=2, blog=1))
    assert server.disk() == before


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"foreign": [SimpleNamespace(name="shop-worker", file="x.conf")]}, "x.conf already has a program"),
        ({"broken": [{"file": "x.conf", "problem": "bad"}]}, "Supervisor could not load x.conf"),
    ],
)
def test_a_config_that_supervisor_would_misread_is_not_written(server, config, words):
    before = server.disk()
    vars(server.config).update(config)
    with pytest.raises(StokerError, match=words):
        server.run(server.change(shop=2))
    assert server.disk() == before


def test_a_shared_file_that_someone_else_wrote_is_not_replaced(server):
    files.write({**files.read(paths.LAUNCHER), "text": "theirs"})
    with pytest.raises(StokerError, match="was not written by the collection"):
        server.run(server.change("second", shop=2))
    assert files.text_of(paths.LAUNCHER) == "theirs"
