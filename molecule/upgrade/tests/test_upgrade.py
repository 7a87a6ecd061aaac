"""The present collection takes over a server that format 1 provisioned. The tests are the steps, in order."""

import re

import pytest

from harness import wait_for
from harness.gate import Gate
from harness.release import old_collection

FORMAT_1 = "7c04a3c"
STOPPED = "shop-mail:shop-mail_00"


def settings(tries=1, **more):
    workers = [
        {"name": "worker", "processes": 2, "sleep": 0.3, "timeout": 600, "tries": tries},
        {"name": "mail", "queue": "mail", "processes": 1, "timeout": 600},
    ]
    apps = [
        {"name": "shop", "workers": [each | {"connection": "database-long"} for each in workers]},
        {"name": "blog", "workers": [{"name": "worker", "processes": 1, "sleep": 0.3}]},
        {"name": "api", "horizon": True},
    ]
    apps = [app | {"path": f"/srv/{app['name']}/current", "scheduler": True} for app in apps]
    return {"queue_workers_apps": apps, "queue_workers_metrics_dir": "/var/lib/metrics", **more}


@pytest.fixture(scope="module", autouse=True)
def old_playbooks(server, tmp_path_factory):
    folder = old_collection(FORMAT_1, tmp_path_factory.mktemp("format-1"))
    (folder / "control.yml").write_text("- import_playbook: stoker.laravel.control\n")
    server.play(folder / "site.yml", settings()).ok()
    server.play(folder / "control.yml", settings(queue_control_action="stop", queue_workers_only="shop-mail")).ok()
    assert not server.exists("/usr/local/lib/queue-workers/guard")
    return folder


def is_guarded(server, app, **route):
    [job] = server.dispatch(app, **route)
    pid = next(entry.pid for entry in server.wait_for_jobs(app, [job]) if entry.id == job)
    return server.exists(f"/run/queue-workers-records/{app}/{pid}")


def wait_for_new_metrics(server):
    """The watchdog writes them as it starts, and then each minute."""
    server.sh("rm -f /var/lib/metrics/*.prom; systemctl restart queue-workers-watchdog")
    files = [f"/var/lib/metrics/queue-workers-{app}.prom" for app in ("shop", "blog", "api")]
    wait_for(lambda: all(map(server.exists, files)), 150)


def test_status_works(server):
    output = server.play("stoker.laravel.status", settings()).ok().output
    assert re.search(r"shop-mail_00 +stopped on purpose", output)
    assert "guard-off" in output


def test_site_takes_over_an_interrupted_change_while_jobs_run(server, old_playbooks):
    gate, blog = Gate(server, "shop", connection="database-long"), server.processes()["blog-worker:blog-worker_00"]
    old = server.start_play(old_playbooks / "site.yml", settings(tries=2, queue_workers_only="shop"))
    wait_for(lambda: any("@handover" in name for name in server.processes()), 120)
    old.kill()
    server.kill_runs()
    assert server.exists("/var/lib/queue-workers/apps/shop.unfinished")

    jobs = server.dispatch("shop", 40, seconds=0.3, connection="database-long")
    site = server.start_play("site.yml", settings(tries=3, queue_workers_only="shop"))
    wait_for(lambda: is_guarded(server, "shop", connection="database-long") or not site.running, 180)
    gate.open()
    site.wait().ok()

    ledger = server.wait_for_jobs("shop", jobs)
    assert [ledger.ids(event).count(job) for job in jobs for event in ("start", "end")] == [1] * 80
    assert gate.events() == ["start", "end"]
    processes = server.processes()
    assert processes.pop(STOPPED).state == "STOPPED"
    assert {process.state for process in processes.values()} == {"RUNNING"}
    assert processes["blog-worker:blog-worker_00"] == blog
    assert not any("@handover" in name for name in processes)
    assert not server.exists("/var/lib/queue-workers/apps/shop.unfinished")
    assert is_guarded(server, "shop", connection="database-long")


def test_restart_works(server):
    gate, release = Gate(server, "api"), server.deploy("api", horizon=True)
    restart = server.start_play("stoker.laravel.restart", settings(queue_workers_only="api"))
    wait_for(lambda: server.processes()["api-horizon:api-horizon_00"].state == "STOPPING", 120)
    gate.open()
    restart.wait().ok()
    assert gate.events() == ["start", "end"]
    assert is_guarded(server, "api")
    assert server.ledger("api")[-1].release == release


def test_an_app_that_was_not_in_the_run_works_with_the_new_launcher(server):
    gate = Gate(server, "blog")
    server.sh("systemctl restart --no-block supervisor")
    wait_for(lambda: server.processes()["blog-worker:blog-worker_00"].state == "STOPPING", 60)
    gate.open()
    server.sh("systemctl start supervisor")  # which waits for that restart
    assert not is_guarded(server, "blog")
    assert gate.events() == ["start", "end"]
    assert server.processes()[STOPPED].state == "STOPPED"
    server.sh("runuser -u blog -- sh /etc/queue-workers/blog.sh schedule:run")
    wait_for_new_metrics(server)


def test_nothing_of_format_1_is_left_once_every_app_is_taken_over(server):
    server.play("site.yml", settings(tries=3)).ok()
    assert is_guarded(server, "blog")
    assert server.play("site.yml", settings(tries=3)).ok().changed == 0
    assert "guard-off" not in server.play("stoker.laravel.status", settings(tries=3)).ok().output
    old = ["/etc/cron.d/queue-workers_metrics", "/usr/local/lib/queue-workers/metrics/blog"]
    assert not any(map(server.exists, [*old, "/usr/local/lib/queue-workers/queue_workers/server/exporter.py"]))
    assert "queue-workers" not in server.sh("ls /etc/cron.d").stdout
    assert server.sh("cd /etc/queue-workers; echo *.commands").stdout == "api.commands blog.commands shop.commands\n"
