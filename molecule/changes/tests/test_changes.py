"""Config changes and deploys under load."""

import itertools

import pytest

from harness import wait_for
from harness.gate import Gate

STEADY = dict.fromkeys(
    ["shop-single:shop-single_00", "shop-worker:shop-worker_00", "shop-worker:shop-worker_01"], "RUNNING"
)
TRIES = itertools.count(4)
BROKEN = """<?php
if (in_array('--tries=99', $argv)) { echo "No tea: ", getenv('TOKEN'), "\\n"; exit(1); }
require __DIR__.'/artisan.real';
"""


def states(server):
    return {name: process.state for name, process in server.processes().items()}


def change(variables):
    for worker in variables["queue_workers_apps"][0]["workers"]:
        worker["tries"] = next(TRIES)
    return variables


def draining(server):
    wait_for(lambda: any("@handover" in name for name in server.processes()), 60, "a handover")


@pytest.fixture(autouse=True)
def ends_steady(server):
    yield
    assert states(server) == STEADY
    assert server.sh("supervisorctl reread").stdout.strip() == "No config updates to processes"
    assert server.sh("ls /var/lib/queue-workers/apps").stdout.split() == ["shop.json"]


def test_a_queue_is_served_during_a_drain_that_outlasts_the_connection(server, variables):
    shared, single = Gate(server, "shop"), Gate(server, "shop", queue="single")
    run = server.start_play("site.yml", change(variables))
    draining(server)
    [behind] = server.dispatch("shop", queue="single")
    shorts = server.dispatch("shop", 4, seconds=0.3)
    ledger = server.wait_for_jobs("shop", shorts)
    assert [entry.event for entry in ledger if entry.id in shorts] == ["start", "end"] * 4  # one free place
    wait_for(lambda: "is finishing its job" in run.output, 60)
    server.disconnect()
    assert server.ledger("shop").events(behind) == []
    shared.open()
    single.open()
    run.wait().ok()
    assert shared.events() == single.events() == ["start", "end"]
    assert server.wait_for_jobs("shop", [behind]).events(behind) == ["start", "end"]


def test_a_run_killed_on_both_sides_is_completed_though_the_files_are_right(server, variables):
    gate, variables = Gate(server, "shop"), change(variables)
    run = server.start_play("site.yml", variables)
    draining(server)
    run.kill()
    server.kill_runs()
    run = server.start_play("site.yml", variables)
    server.wait_for_jobs("shop", server.dispatch("shop"))
    wait_for(lambda: "is finishing its job" in run.output, 60)
    gate.open()
    assert run.wait().ok().changed == 1
    assert gate.events() == ["start", "end"]
    tries = variables["queue_workers_apps"][0]["workers"][0]["tries"]
    assert server.sh(f"pgrep -cf '^/usr/bin/php.*--tries={tries} '").stdout.strip() == "2"


def test_two_runs_take_turns(server, variables):
    gate = Gate(server, "shop")
    first = server.start_play("site.yml", change(variables))
    draining(server)
    text = server.read("/etc/supervisor/conf.d/shop-worker.conf")
    second = server.start_play("site.yml", change(variables))
    wait_for(lambda: "another run is changing this app" in second.output, 90)
    assert server.read("/etc/supervisor/conf.d/shop-worker.conf") == text
    gate.open()
    first.wait().ok()
    assert "the filter and the rules check it again" in second.wait().ok().output
    assert server.read("/etc/supervisor/conf.d/shop-worker.conf") != text
    assert gate.events() == ["start", "end"]


def test_a_run_that_had_to_wait_is_refused_if_its_ordering_no_longer_holds(server, variables):
    gate, good = Gate(server, "shop"), server.sh("readlink /srv/shop/current").stdout.strip()
    first = server.start_play("site.yml", change(variables))
    draining(server)
    text = server.read("/etc/supervisor/conf.d/shop-worker.conf")
    second = server.start_play("site.yml", change(variables))
    wait_for(lambda: "another run is changing this app" in second.output, 90)
    config = server.read(f"{good}/config/queue.php").replace("(int) env('DB_QUEUE_RETRY_AFTER', 90)", "30")
    server.deploy("shop", files={"config/queue.php": config})
    gate.open()
    first.wait().ok()
    result = second.wait()
    assert server.read("/etc/supervisor/conf.d/shop-worker.conf") == text
    server.activate("shop", good)
    assert (result.rc, "[timeout-retry-after]" in result.output) == (2, True)


def test_remote_calls_are_few_and_no_verbosity_shows_a_secret(server, variables):
    def calls(playbook, **more):
        output = server.play(playbook, variables | more, "-vvvvvv", "--diff").ok().output
        assert "s3cret" not in output
        return output.count("Using module file")

    variables["queue_workers_apps"][0].update(environment={"TOKEN": "s3cret"}, php_ini={"mysqli.default_pw": "s3cret"})
    assert (calls("site.yml"), calls("site.yml")) == (2, 1)
    assert (calls("stoker.laravel.status"), calls("stoker.laravel.control")) == (1, 1)
    assert calls("stoker.laravel.control", queue_control_action="resume") == 1
    assert calls("stoker.laravel.control", queue_control_action="stop") == 2
    assert calls("stoker.laravel.control", queue_control_action="start") == 2
    assert (calls("stoker.laravel.restart"), calls("site.yml")) == (2, 1)


def test_a_program_whose_file_is_gone_can_be_stopped_but_needs_site_to_start(server, variables):
    server.sh("rm /etc/supervisor/conf.d/shop-single.conf")
    single = {**variables, "queue_workers_only": "shop-single"}
    assert "Run site, which writes it" in server.play("stoker.laravel.restart", single).output
    server.play("stoker.laravel.control", {**single, "queue_control_action": "stop"}).ok()
    assert states(server).get("shop-single:shop-single_00") in (None, "STOPPED")
    server.play("site.yml", variables).ok()
    server.play("stoker.laravel.control", {**single, "queue_control_action": "start"}).ok()
    wait_for(lambda: states(server) == STEADY, 30)


def test_a_config_that_does_not_come_up_is_undone_while_a_job_runs(server, variables):
    server.sh("cd /srv/shop/current; cp artisan artisan.real")
    server.write("/srv/shop/current/artisan", BROKEN, user="shop")
    files = "cat /etc/supervisor/conf.d/* /var/lib/queue-workers/apps/shop.json"
    before, gate = server.sh(files).stdout, Gate(server, "shop")
    variables["queue_workers_apps"][0]["workers"][0].update(tries=99, environment={"TOKEN": "s3cret"})
    run = server.start_play("site.yml", variables)
    # A handover's file may be gone by the time that it is read.
    wait_for(lambda: server.sh(files, check=False).stdout != before, 60, "the new config")
    wait_for(lambda: server.sh(files, check=False).stdout == before, 90, "the old config's return")
    server.wait_for_jobs("shop", server.dispatch("shop"))
    gate.open()
    result = run.wait()
    assert result.rc == 2
    assert "No tea: ********" in result.output
    assert "the previous config was restored" in result.output
    assert server.sh(files).stdout == before
    assert gate.events() == ["start", "end"]


def test_a_deploy_can_leave_a_long_job_behind(server, variables):
    gate, before = Gate(server, "shop"), server.processes()
    release = server.deploy("shop")
    output = server.play("stoker.laravel.restart", {**variables, "queue_restart_wait": False}).ok().output
    assert "is finishing its job" in output
    # The run also leaves an idle worker behind, if that is slow to go.
    wait_for(lambda: sum(now == before[name] for name, now in server.processes().items()) == 1, 60, "one old worker")
    assert server.wait_for_jobs("shop", server.dispatch("shop"))[-1].release in release
    gate.open()
    wait_for(
        lambda: all(now != before[name] and now.state == "RUNNING" for name, now in server.processes().items()), 60
    )
    assert gate.events() == ["start", "end"]


def test_a_release_with_a_bad_retry_after_restarts_nothing(server, variables):
    good, before = server.sh("readlink /srv/shop/current").stdout.strip(), server.processes()
    config = server.read(f"{good}/config/queue.php").replace("(int) env('DB_QUEUE_RETRY_AFTER', 90)", "30")
    server.deploy("shop", files={"config/queue.php": config})
    result = server.play("stoker.laravel.restart", variables)
    server.activate("shop", good)
    assert result.rc == 2
    assert "[timeout-retry-after]" in result.output
    assert server.processes() == before


def test_a_release_whose_workers_crash_fails_the_deploy(server, variables):
    good = server.sh("readlink /srv/shop/current").stdout.strip()
    server.deploy("shop", files={"artisan": "<?php echo 'No coffee', PHP_EOL; exit(1);"})
    result = server.play("stoker.laravel.restart", variables)
    assert result.rc == 2
    assert "No coffee" in result.output
    server.activate("shop", good)
    server.play("stoker.laravel.restart", variables).ok()
