"""The present collection takes over a server that format 2 provisioned, while its workers are in jobs."""

from harness import wait_for
from harness.gate import Gate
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
