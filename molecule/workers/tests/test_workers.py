"""What `site` leaves on a server, and how the workers behave."""

import re

from harness import wait_for

SECRET = 's3cret 100% ; #, "é" %(here)s x'


def worker_pid(server, process):
    launcher = server.processes()[process].pid
    return int(server.sh(f"pgrep -P {launcher} -f artisan").stdout)


def test_supervisor_runs_and_starts_at_boot(host):
    assert host.service("supervisor").is_running
    assert host.service("supervisor").is_enabled


def test_every_program_runs(server):
    names = ["app-long:app-long_00", "app-worker:app-worker_00", "other"]
    names += ["shop-worker:shop-worker_00", "shop-worker:shop-worker_01"]
    assert {name: process.state for name, process in server.processes().items()} == dict.fromkeys(names, "RUNNING")


def test_a_job_runs_once_as_the_apps_user(server):
    [job] = server.dispatch("shop")
    ledger = server.wait_for_jobs("shop", [job])
    assert ledger.events(job) == ["start", "end"]
    assert {entry.user for entry in ledger} == {"shop"}


def test_the_long_worker_has_its_own_connection_and_wait(server):
    [job] = server.dispatch("app", connection="redis-long", queue="long")
    assert server.wait_for_jobs("app", [job]).events(job) == ["start", "end"]
    assert "\nstopwaitsecs=990\n" in server.read("/etc/supervisor/conf.d/app-long.conf")


def test_queues_are_served_in_order(server):
    server.sh("supervisorctl stop 'app-worker:*'")
    jobs = server.dispatch("app", 2, queue="default") + server.dispatch("app", 2, queue="high")
    server.sh("supervisorctl start 'app-worker:*'")
    assert server.wait_for_jobs("app", jobs).ids("start")[-4:] == jobs[2:] + jobs[:2]


def test_the_environment_arrives_intact_and_only_root_can_read_it(server):
    pid = worker_pid(server, "app-worker:app-worker_00")
    environment = server.sh(f"cat /proc/{pid}/environ", user="app").stdout.split("\0")
    assert {f"TOKEN={SECRET}", "HOME=/home/app", "USER=app"} <= set(environment)
    assert server.sh("grep -rls s3cret /etc /var/lib /var/log /run /usr/local", "nobody", check=False).stdout == ""


def test_the_app_can_read_its_logs_and_not_write_there(server):
    folder = "/var/log/queue-workers/shop"
    assert server.sh(f"ls {folder}", user="shop").stdout.split() == ["shop-worker_00.log", "shop-worker_01.log"]
    assert server.sh(f"touch {folder}/new", user="shop", check=False).rc == 1
    assert server.sh(f"ls {folder}", user="app", check=False).rc == 2


def test_the_launcher_is_small(server):
    pid = server.processes()["shop-worker:shop-worker_00"].pid
    kilobytes = re.search(r"VmRSS:\s+(\d+)", server.read(f"/proc/{pid}/status"))
    assert int(kilobytes[1]) < 2048


def test_a_stop_lets_a_jobs_child_finish(server):
    [job] = server.dispatch("shop", child=3)
    server.wait_for_jobs("shop", [job], "child-start")
    server.sh("supervisorctl stop 'shop-worker:*'")
    assert server.ledger("shop").events(job) == ["start", "child-start", "child-end", "end"]
    assert server.sh("pgrep -u shop", check=False).stdout == ""


def test_site_starts_what_was_stopped_by_hand(server, variables):
    server.sh("supervisorctl stop 'shop-worker:*'")
    assert "start shop-worker" in server.play("site.yml", variables).ok().output
    assert {process.state for process in server.processes().values()} == {"RUNNING"}


def test_nothing_outlives_a_worker_that_timed_out(server):
    def launcher():
        return server.processes()["app-worker:app-worker_00"].pid  # None unless it is RUNNING

    old = wait_for(launcher)
    [job] = server.dispatch("app", child=600)
    [child] = [entry.pid for entry in server.wait_for_jobs("app", [job], "child-start") if entry.event == "child-start"]
    wait_for(lambda: not server.exists(f"/proc/{child}"), 30, "the child's end")
    server.artisan("app", "queue:clear", "--force")
    wait_for(lambda: launcher() not in (None, old), 30, "the next launcher")


def test_only_the_changed_program_restarts_and_no_secret_is_shown(server, variables):
    before = server.processes()
    variables["queue_workers_apps"][1]["workers"][0]["environment"] = {"SECOND": "an0ther"}
    variables["queue_workers_apps"][1]["workers"][0]["tries"] = 5
    check = server.play("site.yml", variables, "--check", "--diff", "-vvvv").ok()
    assert check.changed == 1
    assert server.processes() == before
    real = server.play("site.yml", variables, "--diff", "-vvvv").ok()
    for run in (check, real):
        assert re.search(r"^\+command=.*--tries=5", run.output, re.M)
        assert "s3cret" not in run.output
        assert "an0ther" not in run.output
    assert [name for name, process in server.processes().items() if process != before[name]] == [
        "app-worker:app-worker_00"
    ]


def test_an_edit_by_hand_that_was_loaded_is_undone(server, variables):
    path = "/etc/supervisor/conf.d/shop-worker.conf"
    text = server.read(path)
    server.sh(f"sed -i s/numprocs=2/numprocs=3/ {path}; supervisorctl update")
    server.write(path, text, mode="640")
    server.play("site.yml", {"queue_workers_apps": variables["queue_workers_apps"][:1]}).ok()
    assert len([name for name in server.processes() if name.startswith("shop-")]) == 2


def test_awkward_paths_and_queues_arrive_intact_and_logs_lose_no_line(server):
    path, logs, queue = "/srv/é 100% ;x #y/it's", "/var/log/é 100% ;x #y", 'é 5% ;x #"y'
    server.deploy("odd", env={"QUEUE_CONNECTION": "redis"})
    server.sh(f'mkdir "{path.rpartition("/")[0]}"; ln -s /srv/odd/current "{path}"')
    app = {"name": "odd", "path": path, "log_dir": logs, "log_max_size": "2KB", "log_backups": 50}
    server.play("site.yml", {"queue_workers_apps": [{**app, "workers": [{"queue": queue, "sleep": 0.2}]}]}).ok()
    server.wait_for_jobs("odd", server.dispatch("odd", 150, queue=queue))
    server.sh("supervisorctl stop 'odd-worker:*'")
    assert len(server.sh(f"ls '{logs}'").stdout.split()) > 4
    rejoined = f"cd '{logs}'; for n in 0 1; do cat $(ls -vr odd-worker_0$n.log*); done"
    assert len(re.findall("DONE|Processed", server.sh(rejoined).stdout)) == 150


def test_a_stop_waits_for_a_worker_behind_a_script_that_wraps_php(server):
    server.deploy("wrapped")
    server.write("/usr/local/bin/php-wrapper", '#!/bin/sh\n/usr/bin/php "$@"\nexit $?\n', mode="755")
    app = {"name": "wrapped", "path": "/srv/wrapped/current", "php": "php-wrapper", "workers": {"processes": 1}}
    server.play("site.yml", {"queue_workers_apps": [app]}).ok()
    [job] = server.dispatch("wrapped", seconds=5)
    server.wait_for_jobs("wrapped", [job], "start")
    server.sh("supervisorctl stop 'wrapped-worker:*'")
    assert server.ledger("wrapped").events(job) == ["start", "end"]


def test_an_app_waits_for_its_first_deploy(server):
    app = {"name": "new", "path": "/srv/new/current", "workers": {"processes": 1}, "follow_deploys": False}
    variables = {"queue_workers_apps": [app]}
    assert "waits for its first deploy" in server.play("site.yml", variables).ok().output
    assert not server.exists("/srv/new")
    assert server.processes()["new-worker:new-worker_00"].state == "STOPPED"
    assert server.play("site.yml", variables).ok().changed == 0
    server.deploy("new", env={"DB_QUEUE_RETRY_AFTER": 200})
    server.play("stoker.laravel.restart", variables).ok()
    assert server.processes()["new-worker:new-worker_00"].state == "RUNNING"
    assert "\nstopwaitsecs=230\n" in server.read("/etc/supervisor/conf.d/new-worker.conf")
    assert server.play("site.yml", variables).ok().changed == 0


def test_what_is_dropped_is_drained_and_removed(server, variables):
    other = server.processes()["other"]
    shop, app = variables["queue_workers_apps"]
    del app["workers"][1]
    [job] = server.dispatch("app", seconds=5, connection="redis-long", queue="long")
    server.wait_for_jobs("app", [job], "start")
    apps = [{"name": shop["name"], "state": "absent"}, app]
    server.play("site.yml", {"queue_workers_apps": apps, "queue_workers_exclusive": True}).ok()
    assert server.ledger("app").events(job) == ["start", "end"]
    assert list(server.processes()) == ["app-worker:app-worker_00", "other"]
    assert server.processes()["other"] == other
    left = server.sh("cd /var/lib/queue-workers; ls /etc/supervisor/conf.d/* apps/*; ls slots").stdout.split()
    assert [name.rpartition("/")[2] for name in left] == ["app-worker.conf", "other.conf", "app.json", "app-worker"]
