"""Laravel 8, whose workers exit after each sleep in maintenance mode."""

import time

import pytest


@pytest.mark.parametrize("connection", ["database", "redis"])
def test_jobs_run_once(server, connection):
    jobs = server.dispatch("shop", 8, connection=connection)
    ledger = server.wait_for_jobs("shop", jobs, timeout=8 * 30)  # on Redis, each takes a boot
    assert ledger.ids("start")[-8:] == jobs


def test_a_deploy_in_maintenance_mode_passes_and_workers_come_back(server, variables):
    server.artisan("shop", "down")
    release = server.deploy("shop")
    server.play("stoker.laravel.restart", variables).ok()
    server.sh("truncate -s 0 /var/log/supervisor/supervisord.log")
    time.sleep(10)
    assert "not expected" not in server.read("/var/log/supervisor/supervisord.log")  # no failed start, so no backoff
    server.artisan("shop", "up")
    [job] = server.dispatch("shop")
    assert server.wait_for_jobs("shop", [job])[-1].release in release


def test_a_worker_that_stayed_up_takes_jobs_again_when_redis_is_back(server):
    server.sh(f"systemctl stop {server.store}; sleep 4; systemctl start {server.store}")
    [job] = server.dispatch("shop", connection="redis")
    assert server.wait_for_jobs("shop", [job]).events(job) == ["start", "end"]
