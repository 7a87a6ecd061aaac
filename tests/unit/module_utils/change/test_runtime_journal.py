"""A change that brings a new launcher, guard or watchdog takes those back too, unless an app has come to need them."""

from plugins.module_utils.host import files
from plugins.module_utils.model import paths
from plugins.module_utils.model.change import Operation
from plugins.module_utils.model.ownership import marked

RESTORED = "The previous launcher, guard and watchdog were restored."


def launcher():
    return files.text_of(paths.LAUNCHER).split()[-1]


def test_a_new_runtime_that_works_stays_for_good(server):
    assert server.failures(server.change("second", shop=2)) == []
    assert server.disk()[1] == []
    assert RESTORED not in server.failures(server.change(shop=99))
    assert launcher() == "second"


def test_a_runtime_that_breaks_the_workers_goes_back_with_the_config(server):
    files.write(marked(f"{paths.CODE}/old.py", ""))
    before, change = server.disk(), server.change("broken", shop=2)
    change["files"].append(marked(f"{paths.CODE}/new.py", ""))
    change["remove"].append(f"{paths.CODE}/old.py")
    failures = server.failures(change)
    assert (server.disk(), server.working()) == (before, {"shop-worker": 1})
    assert (failures[-1], server.renewals) == (RESTORED, 2)


def test_a_restart_takes_its_runtime_back_with_the_keys_that_it_edited(server):
    before = server.disk()
    assert RESTORED in server.failures(server.update("shop", Operation.RESTART, "broken", stopwaitsecs=7))
    assert (server.disk(), server.working()) == (before, {"shop-worker": 1})


def test_every_app_of_the_run_goes_back_with_it(server):
    before = server.disk()
    assert RESTORED in server.failures(server.change("second", shop=2, blog=99))
    assert (server.disk(), server.working()) == (before, {"shop-worker": 1})


def test_after_interrupted_runs_the_way_back_is_to_what_was_verified(server):
    before = server.disk()
    server.interrupt(server.change("broken", shop=2))
    server.interrupt(server.change("also broken", shop=3))
    assert RESTORED in server.failures(server.change(shop=3))
    assert (server.disk(), server.working()) == (before, {"shop-worker": 1})


def test_it_stays_for_an_app_that_another_run_has_verified_on_it(server):
    server.interrupt(server.change("second", shop=99))
    assert server.failures(server.change(blog=1)) == []
    assert RESTORED not in server.failures(server.change(shop=99))
    assert (launcher(), server.working()) == ("second", {"shop-worker": 1, "blog-worker": 1})


def test_it_stays_for_an_app_outside_the_run_whose_files_were_written_for_it(server):
    server.interrupt(server.change("second", shop=2, blog=1))
    assert RESTORED not in server.failures(server.change(shop=99))
    assert (launcher(), server.disk()[1]) == ("second", ["blog.unfinished"])


def test_a_plan_that_counted_on_it_is_outdated_once_it_has_gone_back(server):
    server.interrupt(server.change("second", shop=99))
    late = server.change(blog=1)
    assert RESTORED in server.failures(server.change(shop=99))
    assert server.run(late)["state"] == "outdated"
