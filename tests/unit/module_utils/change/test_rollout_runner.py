"""A run's rollouts through restarts of Supervisor, accidents and long jobs."""

import errno

from plugins.module_utils.change.rollout_runner import MOST_RESTARTS
from plugins.module_utils.host import files
from plugins.module_utils.model.change import Operation


def test_a_rollout_carries_on_after_a_restart_of_supervisor(server):
    def restart():
        server.groups, server.supervisord_pid, server.at_each_step = {}, 2, lambda: None

    server.at_each_step = restart
    assert server.failures(server.change(shop=2)) == []
    assert server.working() == {"shop-worker": 2}


def test_a_supervisor_that_keeps_restarting_ends_the_run(server):
    server.at_each_step = lambda: vars(server).update(groups={}, supervisord_pid=server.supervisord_pid + 1)
    assert server.failures(server.change(shop=2))[-1] == "Supervisor keeps restarting."
    assert server.supervisord_pid == 1 + 2 * MOST_RESTARTS  # forward, and then back


def test_without_supervisor_the_files_go_back_and_the_journal_stays(server):
    before = files.everything()
    server.at_each_step = lambda: vars(server).update(up=False)
    last = server.run(server.change(shop=2))["failures"][-1]
    assert last["details"] == ["shop: Supervisor does not answer. Start it, and try again."]
    assert server.disk() == (before, ["shop.unfinished"])


def test_a_full_disk_is_named_and_the_old_config_runs(server):
    def fill():
        server.at_each_step = lambda: None
        raise OSError(errno.ENOSPC, "No space left on device", "/var/x")

    before, server.at_each_step = server.disk(), fill
    assert server.failures(server.change(shop=2))[-1].startswith("The disk is full at /var.")
    assert (server.disk(), server.working()) == (before, {"shop-worker": 1})


def test_a_removal_needs_no_running_supervisor(server):
    server.up = False
    assert (server.failures(server.change(shop=None)), files.manifests()) == ([], {})


def test_a_restart_waits_for_a_job_and_tells_of_it(server):
    server.give_job(0, 50)
    began = server.now
    assert server.failures(server.update("shop", Operation.RESTART)) == []
    assert server.now - began > 50
    assert any(
        each["state"] == "waiting-for-jobs" and "finishing its job" in str(each["notes"]) for each in server.told
    )


def test_without_waiting_a_restart_leaves_the_job_to_supervisor(server):
    server.give_job(0, 50)
    began = server.now
    result = server.run(server.update("shop", Operation.RESTART) | {"wait": False})
    assert (server.now - began < 10, result["failures"]) == (True, [])
    assert "is finishing its job" in result["notes"][0]
