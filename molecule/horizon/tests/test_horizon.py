"""Horizon under the launcher. The tests' ids say whether it is the real package or the stand-in."""

import os
import re

import pytest

from harness import play, wait_for
from harness.gate import Gate

REAL = os.environ.get("STOKER_HORIZON_APP") or os.environ.get("STOKER_IMAGE", "").startswith("ubuntu")
pytestmark = pytest.mark.parametrize("_horizon", ["real" if REAL else "stand-in"])


def test_a_job_runs_once(server, _horizon):
    [job] = server.dispatch("api")
    assert server.wait_for_jobs("api", [job]).events(job) == ["start", "end"]
    assert "\nstopwaitsecs=120\n" in server.read("/etc/supervisor/conf.d/api-horizon.conf")


@pytest.mark.parametrize("fast", [0, 1])
def test_a_long_job_stalls_no_deploy_and_survives_a_stop(server, variables, fast, _horizon):
    env = {"HORIZON_FAST_TERMINATION": fast, "HORIZON_TIMEOUT": 80}
    server.deploy("api", env=env, horizon=True)
    server.play("stoker.laravel.restart", variables).ok()

    gate = Gate(server, "api")
    release = server.deploy("api", horizon=True)
    before = server.processes()["api-horizon:api-horizon_00"].pid
    output = server.play("stoker.laravel.restart", {**variables, "queue_restart_wait": False}).ok().output
    assert "is finishing its job" in output
    [short] = server.dispatch("api")
    assert server.wait_for_jobs("api", [short])[-1].release in release
    assert gate.events() == ["start"]
    gate.open()
    wait_for(lambda: [(p.state, p.pid != before) for p in server.processes().values()] == [("RUNNING", True)], 60)
    assert gate.events() == ["start", "end"]

    [job] = server.dispatch("api", child=5)
    server.wait_for_jobs("api", [job], "child-start")
    server.sh("supervisorctl stop 'api-horizon:*'")
    assert server.ledger("api").events(job) == ["start", "child-start", "child-end", "end"]
    assert server.sh("pgrep -u api -f 'horizon( |$|:work|:supervisor)'", check=False).stdout == ""


def test_a_deploy_on_web1_leaves_web10_alone_and_serial_takes_turns(new_server, variables, _horizon):
    hosts = [new_server(hostname=name) for name in ("web1", "web10")]
    for host in hosts:
        host.deploy("api", horizon=True, env={"CACHE_STORE": "array"})
    play(dict.fromkeys(hosts, variables), "site.yml").ok()
    before = [host.processes() for host in hosts]
    play(dict.fromkeys(hosts, variables), "stoker.laravel.restart", "--limit", "web1").ok()
    assert [host.processes() == old for host, old in zip(hosts, before, strict=True)] == [False, True]

    releases = [host.deploy("api", horizon=True) for host in hosts]
    output = play(dict.fromkeys(hosts, variables), "stoker.laravel.restart", "-e", "queue_workers_serial=1").ok().output
    assert re.findall(r"^(PLAY \[|changed: \[\w+)", output, re.M) == [
        "PLAY [",
        "changed: [web1",
        "PLAY [",
        "changed: [web10",
    ]
    for host, release in zip(hosts, releases, strict=True):
        assert host.wait_for_jobs("api", host.dispatch("api"))[-1].release in release
