"""What the scheduler runs each minute. These come last, so that the minutes have already passed."""

import json

METRICS = "/var/lib/prometheus/node-exporter"
TWO_RUNS = 150


def commands(server, app):
    return [
        tuple(json.loads(line).values()) for line in server.read(f"/etc/queue-workers/{app}.commands").splitlines()[1:]
    ]


def test_the_scheduler_fires_again_while_it_still_runs(server):
    ledger = server.wait_for(lambda: (found := server.ledger("api"))[1:] and found, TWO_RUNS)
    assert {(entry.event, entry.id, entry.user) for entry in ledger} == {("start", "tick $HOME 100%", "api")}


def test_housekeeping_leaves_out_what_the_app_schedules(server):
    assert commands(server, "api") == [
        ("schedule:run", [], 1, 0),
        ("horizon:snapshot", [], 5, 0),
        ("queue:prune-failed", ["--hours=72"], 1440, 197),
    ]


def test_the_monitor_runs_and_its_log_is_rotated(server):
    log = "/var/log/queue-workers/shop/shop.scheduler.log"
    server.wait_for(lambda: server.exists(f"{log}.0"), TWO_RUNS)
    server.wait_for(lambda: '50% "odd"' in server.sh(f"cat {log}*", check=False).stdout, TWO_RUNS)
    stat = f"stat -c '%U %a' {log} {log}.0"  # which misses one during a rotation
    assert server.wait_for(lambda: not (found := server.sh(stat, check=False)).rc and found.stdout) == "shop 640\n" * 2


def test_a_deleted_log_does_not_stop_commands(server):
    server.sh("rm /var/log/queue-workers/api/api.scheduler.log")
    server.sh("dash /etc/queue-workers/api.sh ledger:mark unlogged", user="api")
    assert server.ledger("api").events("unlogged") == ["start", "end"]


def test_metrics_are_written_by_the_server(server):
    file = f"{METRICS}/queue-workers-shop.prom"
    server.wait_for(lambda: server.exists(file), TWO_RUNS)
    text = server.sh(f"cat {file}", user="nobody").stdout
    assert 'laravel_queue_max_jobs{app="shop",connection="database",queue="50% \\"odd\\""} 3\n' in text
    assert 'laravel_queue_process_wanted{app="shop",program="shop-mail",process="shop-mail_00"}' in text
    assert "hunter2" not in text


def test_what_is_switched_off_is_removed_and_other_apps_keep_theirs(server, variables):
    shop, *others = variables["queue_workers_apps"]
    server.play("site.yml", {"queue_workers_apps": [{**shop, "monitor": False}]}).ok()
    assert server.sh(f"ls {METRICS}").stdout.split() == ["queue-workers-api.prom", "queue-workers-later.prom"]
    assert server.sh("cd /etc/queue-workers; echo *.commands").stdout.split() == ["api.commands"]
    assert not server.exists("/etc/queue-workers/shop.sh")

    server.play("site.yml", {"queue_workers_apps": others}).ok()
    assert server.sh(f"find {METRICS} -type f", check=False).stdout == ""
