"""The present collection takes over a server that format 2 provisioned, while its workers are in jobs."""

import shutil
import time

from harness import wait_for
from harness.gate import Gate
from harness.paths import ROOT
from harness.release import old_collection

FORMAT_2 = "06668b5"
WORKERS = [{"name": "worker", "processes": 2, "sleep": 0.3, "timeout": 8, "backoff": [0], "max_memory": 400}]
SETTINGS = {"queue_workers_apps": [{"name": "shop", "path": "/srv/shop/current", "workers": WORKERS}]}


def test_old_workers_are_watched_until_they_are_replaced(new_server, tmp_path):
    server = new_server()
    server.deploy("shop", env={"DB_QUEUE_RETRY_AFTER": 900})
    server.play(old_collection(FORMAT_2, tmp_path) / "site.yml", SETTINGS).ok()
    gate = Gate(server, "shop", timeout=600)
    old = {process.pid for process in server.processes().values()}
    site = server.start_play("site.yml", SETTINGS)
    wait_for(lambda: any("@handover" in name for name in server.processes()), 120)
    status = server.play("stoker.laravel.status", SETTINGS).output
    gate.open()
    site.wait().ok()
    assert r"App\Jobs\LedgerJob for" in status
    assert gate.events() == ["start", "end"]
    assert old.isdisjoint(process.pid for process in server.processes().values())
    assert server.play("site.yml", SETTINGS).ok().changed == 0

    killed = Gate(server, "shop")
    server.sh(f"kill -KILL {server.ledger('shop')[-1].pid}")
    killed.open()
    assert server.wait_for_jobs("shop", [killed.job]).events(killed.job) == ["start", "start", "end"]


def test_a_broken_launcher_is_taken_back_and_a_restart_then_leaves_site_no_worker_to_replace(new_server, tmp_path):
    server, old, broken = new_server(), tmp_path / "old", tmp_path / "broken"
    server.deploy("shop", env={"DB_QUEUE_RETRY_AFTER": 900})
    old.mkdir()
    server.play(old_collection(FORMAT_2, old) / "site.yml", SETTINGS).ok()
    for folder in ("collections", "meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / folder, broken / folder, symlinks=True)
    (broken / "roles/queue_workers/templates/launch.j2").write_text("#!/bin/sh\n# {{ marker }}\nexit 1\n")
    folders = "/usr/local/lib/queue-workers /etc/supervisor/conf.d /var/lib/queue-workers/apps"
    files = f"find {folders} -type f ! -name '*.pyc*' ! -name drain | sort | xargs sha256sum"
    before = server.sh(files).stdout

    result = server.play(shutil.copy(ROOT / "site.yml", broken), SETTINGS)
    assert result.rc == 2
    assert "with the old config too" not in result.output
    assert "The previous launcher, guard and watchdog were restored." in result.output
    assert server.sh(files).stdout == before
    [job] = server.dispatch("shop")
    assert server.wait_for_jobs("shop", [job]).events(job) == ["start", "end"]
    assert server.sh("systemctl is-active queue-workers-watchdog").stdout.strip() == "active"

    server.play("stoker.laravel.restart", SETTINGS).ok()
    restarted = {process.pid for process in server.processes().values()}
    assert "shop-worker" not in server.play("site.yml", SETTINGS).ok().output
    assert {process.pid for process in server.processes().values()} == restarted


def test_an_old_horizons_long_job_is_waited_for_and_an_app_outside_the_run_is_still_watched(new_server, tmp_path):
    server = new_server()
    server.deploy("shop")
    redis = {"QUEUE_CONNECTION": "redis", "CACHE_STORE": "redis", "HORIZON_TIMEOUT": 4, "REDIS_QUEUE_RETRY_AFTER": 10}
    server.deploy("api", env=redis, horizon=True)
    shop = {"name": "shop", "path": "/srv/shop/current", "workers": {"processes": 1, "tries": 1, "sleep": 0.3}}
    api = {"name": "api", "path": "/srv/api/current", "horizon": {"stopwaitsecs": 11}}
    settings = {"queue_workers_apps": [shop, api]}
    server.play(old_collection(FORMAT_2, tmp_path) / "site.yml", settings).ok()
    gate = Gate(server, "api", timeout=600)
    site = server.start_play("site.yml", settings | {"queue_workers_only": ["api"]})
    wait_for(lambda: any("@handover" in name for name in server.processes()), 120)
    server.dispatch("shop", 4, throw=True)
    time.sleep(25)  # past the master's exit, and then past stopwaitsecs
    wait_for(lambda: "[class-failing]" in server.play("stoker.laravel.status", settings).output, 120)
    gate.open()
    site.wait().ok()
    assert gate.events() == ["start", "end"]
