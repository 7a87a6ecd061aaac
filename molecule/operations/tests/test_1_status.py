"""The status playbook tells a healthy host from each kind of stall."""

import re
from dataclasses import replace

import pytest

ENV = "/srv/shop/shared/.env"


def test_a_healthy_host_passes_and_shows_no_secret(server, status):
    found = status("-vvv")
    assert (found.rc, found.report["healthy"]) == (0, True), found.output
    assert re.search(r"server +shop-worker_00 +RUNNING +\d+[sm].* \d+ MB +1\n", found.output)
    assert re.search(r"server +later-worker_00 +waits for a deploy", found.output)
    assert re.search(r"server +shop +redis:mail +0/3 +- +0\n", found.output)
    assert "hunter2" not in found.output + str(found.report)
    [horizon] = found.app("api")["processes"]
    assert (horizon["horizon_workers"], horizon["release"]) == (1, "/srv/api/releases/1")
    assert [queue["name"] for queue in found.app("shop")["queues"]] == ["default", '50% "odd"', "mail"]


def test_an_unreachable_host_is_in_the_table(server, variables, status):
    bare, gone = replace(server, hostname="bare"), replace(server, name=f"{server.name}-gone", hostname="gone")
    found = status("-e", "queue_workers_only=shop-mail", hosts={bare: {}, gone: variables, server: variables})
    assert found.rc == 2
    assert re.search(r"gone +- +UNREACHABLE", found.output)
    assert {host: each["healthy"] for host, each in found.report["hosts"].items()} == {"gone": False, "server": True}
    assert found.states("shop") == {"shop-mail_00": "RUNNING"}


def test_an_unknown_name_lists_the_names(status):
    found = status("-e", "queue_workers_only=shop-mial")
    assert found.rc == 2
    assert "Did you mean 'shop-mail'? The names are: api, api-horizon, later," in found.output


def test_maintenance_mode_a_backlog_and_a_pause_are_caught(server, status):
    if server.image.laravel < 13:
        pytest.skip("needs queue:pause")
    server.artisan("shop", "down")
    server.artisan("shop", "queue:pause", "redis:mail")
    try:
        jobs = server.dispatch("shop", 4, queue="unread")
        server.sh(_sql("update jobs set queue = 'default', available_at = available_at - 7200"), user="shop")
        found = status()
    finally:
        server.artisan("shop", "queue:resume", "redis:mail")
        server.artisan("shop", "up")
    assert found.rc == 2
    assert {rule for rule, _ in found.errors("shop")} == {
        "maintenance-mode",
        "queue-backlog",
        "queue-paused",
        "queue-waiting",
    }
    assert re.search(r"database:default +4/3 +2h \dm", found.output)
    assert re.search(r"redis:mail .* PAUSED", found.output)
    assert found.app("api")["healthy"]
    server.wait_for_jobs("shop", jobs)


def test_running_workers_with_an_unreachable_store_and_a_drifted_config_are_caught(server, status):
    before = server.read(ENV)
    server.sh(f"systemctl stop {server.store}; echo DB_QUEUE_RETRY_AFTER=60 >> {ENV}")
    server.sh(f"echo REDIS_QUEUE_RETRY_AFTER=300 >> {ENV}")
    try:
        found = status("-e", "queue_workers_only=shop")
    finally:
        server.write(ENV, before, mode="640")
        server.sh(f"systemctl start {server.store}")
    assert found.states("shop") == {"shop-worker_00": "RUNNING", "shop-mail_00": "RUNNING"}
    errors = {each for each in found.errors("shop") if each[0] != "polls-failing"}  # which takes a few polls
    assert errors == {("store-unreachable", "shop"), ("timeout-retry-after", "shop-worker")}
    assert "stopwaitsecs 120 s (installed) is not above retry_after 300 s" in found.output


def test_an_old_release_flapping_and_horizon_without_workers_are_caught(server, variables, status):
    server.deploy("shop")
    server.sh("supervisorctl restart 'shop-mail:*'")
    artisan = server.read("/srv/api/current/artisan")
    broken = artisan.replace("<?php", "<?php if (in_array('horizon:work', $argv)) exit(1);", 1)
    server.write("/srv/api/current/artisan", broken)
    try:
        server.sh("supervisorctl restart 'api-horizon:*'")
        for _ in range(3):
            _crash(server, "shop-mail:shop-mail_00")
        server.wait_for(lambda: _age(server, "api-horizon:api-horizon_00") > 11)
        _crash(server, "shop-mail:shop-mail_00")
        found = status()
    finally:
        server.write("/srv/api/current/artisan", artisan)
    assert found.errors("shop") == {("old-release", "shop-worker"), ("process-flapping", "shop-mail")}
    assert found.errors("api") == {("horizon-idle", "api-horizon")}
    assert re.search(r"shop-worker_00 +RUNNING .* 1 +OLD RELEASE", found.output)

    server.play("stoker.laravel.control", variables, "-e", "queue_control_action=restart").ok()
    assert status().rc == 0


def _sql(statement):
    return f"""php -r '(new PDO("sqlite:/srv/shop/shared/storage/database.sqlite"))->exec($argv[1]);' "{statement}" """


def _age(server, name):
    pid = server.processes()[name].pid
    return int(server.sh(f"ps -o etimes= -p {pid}").stdout) if pid else 0


def _crash(server, name):
    pid = server.wait_for(lambda: server.processes()[name].pid, 60)
    server.sh(f"kill -KILL -- -{pid}")
    server.wait_for(lambda: server.processes()[name].pid != pid)
