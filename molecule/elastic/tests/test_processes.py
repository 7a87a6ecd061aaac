"""Daemons, process controls, memory limits and pauses."""

import pytest

from harness import wait_for
from harness.gate import Gate

WORKER, DAEMON = "tools-worker:tools-worker_00", "tools-port:tools-port_00"


@pytest.fixture
def tools(variables):
    return {"queue_workers_apps": variables["queue_workers_apps"][1:]}


def control(action):
    return "-e", f"queue_control_action={action}"


def test_the_controls_reach_the_process(server):
    server.wait_for_jobs("tools", server.dispatch("tools", job="Tell"))
    assert server.read("/srv/tools/shared/storage/told") == "700M 2 10"
    assert "Tell" not in server.read("/var/log/queue-workers/tools/tools-worker_00.log")  # --quiet
    assert "\npriority=10\n" in server.read("/etc/supervisor/conf.d/tools-worker.conf")
    assert server.processes()["tools-off:tools-off_00"].state == "STOPPED"


def test_validation_sees_them(server, tools):
    [app] = tools["queue_workers_apps"]
    app["workers"][0] |= {"php_ini": {"disable_functions": "pcntl_alarm", "memory_limit": "32M"}, "arguments": "--nope"}
    app["daemons"][0]["command"] = "serve:prot"
    output = server.play("stoker.laravel.validate", tools).output
    assert [
        rule
        for rule in ("php-functions", "memory-limit", "option-unsupported", "daemon-command")
        if f"[{rule}]" not in output
    ] == []


def test_memory_that_php_does_not_count(server, tools):
    jobs = server.dispatch("tools", job="Hoard") + server.dispatch("tools", 2)
    ledger = server.wait_for_jobs("tools", jobs)
    pids = [entry.pid for entry in ledger if entry.id in jobs and entry.event == "end"]
    assert pids[0] != pids[1] == pids[2]

    [job] = server.dispatch("tools", job="Glutton")
    named = "was killed in App\\Jobs\\Glutton, as it passed max_memory 350 MB"
    wait_for(lambda: named in server.read("/var/log/queue-workers/tools/tools-worker_00.log"), 40)
    server.wait_for_jobs("tools", server.dispatch("tools"))
    assert server.ledger("tools").events(job) == []
    assert server.sh("pgrep -f '[s]tr_repeat'", check=False).stdout == ""
    assert named in server.play("stoker.laravel.status", tools).output


def test_a_daemon_ends_before_its_successor_starts_and_a_bad_one_is_rolled_back(server, tools):
    before = len(server.ledger("tools").events("daemon"))
    server.play("stoker.laravel.restart", tools).ok()
    wait_for(lambda: server.ledger("tools").events("daemon")[before + 1 :], 60, "the end of the daemon's boot")
    assert server.ledger("tools").events("daemon")[before:] == ["end", "start"]
    tools["queue_workers_apps"][0]["daemons"][0]["command"] = "serve:port --crash"
    result = server.play("site.yml", tools)
    assert (result.rc, "the previous config was restored" in result.output) == (2, True)
    assert server.processes()[DAEMON].state == "RUNNING"


def test_a_pause_returns_when_no_job_runs_and_outlasts_a_deploy(server, tools):
    gate, daemon = Gate(server, "tools"), server.processes()[DAEMON]
    run = server.start_play("stoker.laravel.control", tools, *control("pause"))
    wait_for(lambda: server.processes()[WORKER].state == "STOPPING", 60)
    [job] = server.dispatch("tools")
    assert run.running
    gate.open()
    run.wait().ok()
    assert (gate.events(), server.processes()[DAEMON]) == (["start", "end"], daemon)
    assert "tools-worker was paused" in server.play("stoker.laravel.restart", tools).ok().output
    assert "paused" in server.play("stoker.laravel.status", tools).ok().output
    assert server.ledger("tools").events(job) == []
    server.play("stoker.laravel.control", tools, *control("resume")).ok()
    server.wait_for_jobs("tools", [job])
    assert server.processes()["tools-off:tools-off_00"].state == "STOPPED"


def test_a_boot_has_no_php_ini_value_on_its_command_line(server, tools):
    [app] = tools["queue_workers_apps"]
    server.write("/usr/local/bin/spy", '#!/bin/sh\necho "$@" >> /tmp/spied\nexec php "$@"\n')
    server.sh("chmod 755 /usr/local/bin/spy")
    app |= {"php": "spy", "php_ini": {"mysqli.default_pw": "s3cret-pw"}}
    server.play("stoker.laravel.validate", tools).ok()
    assert ".php" in server.read("/tmp/spied")
    assert "s3cret" not in server.read("/tmp/spied")


def test_a_daemon_that_forks_is_within_its_memory_and_if_deaf_does_not_outlive_a_crash_of_supervisord(server, tools):
    def pids():
        return set(server.sh("pgrep -f '^/usr/bin/php .* serve:deaf'", check=False).stdout.split())

    deaf = {"name": "deaf", "command": "serve:deaf", "stopwaitsecs": 1, "max_memory": 120}
    tools["queue_workers_apps"][0]["daemons"].append(deaf)
    server.play("site.yml", tools).ok()
    before = wait_for(lambda: len(now := pids()) == 7 and now, 60, "the daemon's forks")
    server.sh("kill -KILL $(supervisorctl pid)")
    wait_for(lambda: len(now := pids()) == 7 and now.isdisjoint(before), 60)
