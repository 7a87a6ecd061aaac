"""A stop never disturbs a job, and its worker takes no further one."""

import time
from functools import partial

import pytest

from harness.apps import RECORDS, together, worker

# Each of these workers is in a job at every stop.
BUSY = [
    ("shop", {"connection": "database-long", "work": "sleep"}),
    ("shop", {"connection": "redis-long", "work": "select"}),
    ("shop", {"connection": "database", "work": "select", "job": "NestingJob", "timeout": 600}),
    ("shop", {"connection": "blocking", "work": "sleep", "job": "WanderingJob", "timeout": 600}),
    ("api", {"connection": "redis", "work": "select", "timeout": 600}),
]
HORIZON_SIGNALS = 2.5  # in which a stop passes from the master through a supervisor


@pytest.fixture(scope="module", autouse=True)
def _site(apps):
    long = [worker(name, timeout=600) for name in ("database-long", "redis-long")]
    together(
        lambda: apps.add("shop", workers=[*long, worker("database"), worker("blocking")]),
        lambda: apps.add("api", {"HORIZON_PROCESSES": 1}, horizon=True),
    )
    apps.play("site").ok()


def deploy(apps):
    together(partial(apps.deploy, "shop"), partial(apps.deploy, "api"))
    apps.play("restart").ok()


def change(apps):
    for app in apps.apps.values():
        app["environment"] = {"CHANGED": "1"}
    apps.play("site").ok()


def control_stop(apps):
    apps.play("control", *apps.apps, queue_control_action="stop").ok()
    assert {process.state for process in apps.server.processes().values()} == {"STOPPED"}
    apps.play("control", *apps.apps, queue_control_action="start").ok()


def service_restart(apps):
    apps.server.sh("systemctl restart supervisor")


def reboot(apps):
    apps.server.reboot()


@pytest.mark.parametrize("stop", [deploy, change, control_stop, service_restart, reboot])
def test_a_job_notices_nothing(apps, server, stop):
    jobs = together(*(partial(apps.running, app, **options) for app, options in BUSY))
    following = together(*(partial(server.dispatch, app, connection=each["connection"]) for app, each in BUSY))

    def finish():
        for (app, _), job in zip(BUSY, jobs, strict=True):
            apps.wait_for_stop_request(app, job)
        time.sleep(HORIZON_SIGNALS)
        server.sh("; ".join(f"touch /srv/{a}/shared/storage/open-{j}" for (a, _), j in zip(BUSY, jobs, strict=True)))

    together(partial(stop, apps), finish)
    for (app, options), job, [later] in zip(BUSY, jobs, following, strict=True):
        ledger = server.wait_for_jobs(app, [job, later])
        assert ledger.events(job) == ledger.events(later) == ["start", "end"], options
        assert stop is reboot or apps.pids(app, later) != apps.pids(app, job), options


def test_requests_to_stop_that_overlap_do_not_reach_the_job(apps, server):
    job = apps.running("shop", connection="database-long", work="sleep")
    [pid] = apps.pids("shop", job)
    storm = "for _ in $(seq 1000); do kill -USR1 $launcher; kill -WINCH $launcher; sleep 0.001; done"
    server.sh(f"launcher=$(ps -o ppid= -p {pid}); {storm}; kill -0 $launcher")
    assert apps.finish("shop", job).events(job) == ["start", "end"]


def test_a_worker_that_blocks_for_a_job_takes_none_once_it_is_stopped(apps, server):
    server.wait_for(lambda: "cmd=blpop" in server.sh(f"{server.store.removesuffix('-server')}-cli client list").stdout)
    [old] = server.sh("pgrep -u shop -f '^[^ ]*php.* queue:work blocking'").stdout.split()
    server.sh("supervisorctl signal WINCH 'shop-blocking:*'")
    server.wait_for(lambda: server.exists(f"{RECORDS}/shop/{old}.stop") or not apps.lives(old), pause=0.05)
    [job] = server.dispatch("shop", connection="blocking")
    assert server.wait_for_jobs("shop", [job]).events(job) == ["start", "end"]
    assert str(*apps.pids("shop", job)) != old


def test_a_job_that_changes_its_folder_and_title_raises_no_alarm(apps):
    jobs = {app: apps.running(app, "WanderingJob", timeout=80) for app in apps.apps}
    found = apps.findings()
    for app, job in jobs.items():
        apps.finish(app, job)
        assert set(found[app]) <= {"reservation-extended", "horizon-tries", "process-flapping"}, found


def test_adoption_waits_for_a_job_that_has_changed_its_title(apps, server):
    apps.add("old", workers=[worker("database")], adopt=True)
    command = "command=php /srv/old/current/artisan queue:work database --sleep=0.3"
    server.write("/etc/supervisor/conf.d/by-hand.conf", f"[program:by-hand]\n{command}\nuser=old\nstopwaitsecs=1\n")
    server.sh("supervisorctl update by-hand")
    job = apps.running("old", "WanderingJob")
    site = apps.start("site", "old")
    server.wait_for(lambda: len(server.ledger("old").events(job)) > 1 or not site.running, 120)  # it has no guard
    time.sleep(2)
    assert apps.finish("old", job).ids("start") == [job]
    site.wait().ok()
    assert "by-hand" not in server.processes()


def test_a_worker_that_starts_as_the_link_moves_works_in_the_folder_of_its_code(apps, server):
    moves = 'case "$*" in *queue:work*) [ ! -L /srv/late/next ] || mv -T /srv/late/next /srv/late/current ;; esac'
    server.write("/usr/local/bin/php-late", f'#!/bin/sh\n{moves}\nexec php "$@"\n')
    server.sh("chmod 755 /usr/local/bin/php-late")
    apps.add("late", workers=[worker("database")], php="php-late", follow_deploys=False)
    apps.play("site", "late").ok()
    release = server.deploy("late", activate=False)
    server.sh(f"ln -s {release} /srv/late/next; supervisorctl restart 'late-database:*'")
    [job] = server.dispatch("late")
    server.wait_for_jobs("late", [job])
    [pid] = apps.pids("late", job)
    assert server.sh(f"readlink /proc/{pid}/cwd", user="late").stdout.strip() == release
