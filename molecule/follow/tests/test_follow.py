"""Workers follow the release. The edits in place are made first, so that their quiet time passes behind other tests."""

import json
import time

import pytest

from harness.apps import FILES, WATCHDOG, together, worker
from harness.paths import HOST
from harness.receiver import Receiver

PATIENCE = 240
# Each worker and daemon notes its start.
NOTES = """<?php
if (getenv('SUPERVISOR_PROCESS_NAME') && array_intersect(['queue:work', 'horizon:work', 'idle'], $_SERVER['argv'])) {
    $start = [getenv('SUPERVISOR_PROCESS_NAME'), base_path(), microtime(true), getenv('GREETING')];
    file_put_contents(storage_path('starts'), json_encode($start)."\\n", FILE_APPEND);
}
Illuminate\\Support\\Facades\\Artisan::command('idle', fn () => sleep(86400));
"""
QUEUES = (HOST / "app/config/queue.php").read_text()
OWN = {"routes/console.php": FILES["routes/console.php"] + NOTES.removeprefix("<?php")}
BLOCKING = {"config/queue.php": QUEUES.replace("'block_for' => null", "'block_for' => 20")}
UNSAFE = {"config/queue.php": QUEUES.replace("env('DB_QUEUE_RETRY_AFTER', 90)", "2")}
SLOTS = ["shop-database_00", "shop-database_01", "shop-idle_00", "shop-redis_00"]
IN_PLACE = ("down", "broken", "cached", "edited")


class Site:
    def __init__(self, apps):
        self.apps, self.server = apps, apps.server

    def wait(self, condition):
        return self.server.wait_for(condition, PATIENCE)

    def deploy(self, app, files=None):
        return self.apps.deploy(app, files=OWN | (files or {}))

    def starts(self, app):
        return [json.loads(line) for line in self.server.read(f"/srv/{app}/shared/storage/starts").split("\n")[:-1]]

    def started_in(self, release, at_least=0):
        """A rollout may end while a daemon still boots, or while a worker that it has asked to leave is still there."""
        app = release.split("/")[2]
        self.wait(lambda: sum(folder == release for _, folder, *_ in self.starts(app)) >= at_least)
        return sorted(name for name, folder, *_ in self.starts(app) if folder == release)

    def verdict(self, app):
        return json.loads(self.server.read(f"/run/queue-workers/{app}.verdict"))

    def followed(self, release):
        """Wait until the rollout into a release has ended."""

        def is_over():
            verdict = self.verdict(release.split("/")[2])
            return verdict["rolled_out"]["release"] == release and not verdict["unfinished"]

        self.wait(is_over)
        return release

    def refused(self, app, text):
        return self.wait(lambda: text in " ".join(self.verdict(app)["refusals"]))

    def job(self, app, **route):
        """The end of a new job."""
        return self.once(app, *self.server.dispatch(app, **route))

    def once(self, app, job):
        ledger = self.server.wait_for_jobs(app, [job], timeout=PATIENCE)
        assert ledger.events(job) == ["start", "end"]
        return next(entry for entry in reversed(ledger) if entry.id == job)

    def command(self, words):
        return self.server.sh(f"queue-workers {words}").stdout

    def slots(self, app, state):
        found = self.server.sh(f"cat /run/queue-workers-records/{app}/*.slot", check=False).stdout
        return found.split().count(state)


@pytest.fixture(scope="module")
def site(apps, server):
    workers = [worker("database", processes=2, tries=1, sleep=1), worker("redis", tries=1, sleep=1)]
    plain = {"files": OWN, "workers": [worker("database", sleep=3)]}
    together(
        lambda: apps.add("shop", files=OWN, workers=workers, daemons=[{"name": "idle", "command": "idle"}]),
        lambda: apps.add("api", {"HORIZON_PROCESSES": 1}, OWN, horizon=True),
        lambda: apps.add("blocked", files=OWN | BLOCKING, workers=[worker("redis", tries=1)]),
        *(lambda name=name: apps.add(name, **plain) for name in IN_PLACE),
    )
    apps.apps["new"] = {"name": "new", "path": "/srv/new/current", "workers": [worker("database", sleep=3)]}
    server.artisan("cached", "config:cache")
    Receiver(server).start()
    apps.play("site").ok()
    apps.play("site", "shop", queue_workers_alert_url=Receiver.url("alerts")).ok()

    server.artisan("down", "down")
    server.sh("echo >> /srv/down/current/app/Jobs/LedgerJob.php")
    server.write("/srv/broken/current/app/Half.php", "<?php class Half { function", user="broken")
    server.sh("for app in cached edited; do echo GREETING=hello >> /srv/$app/shared/.env; done")
    yield Site(apps)
    del apps.apps["new"]  # which a part of the tests leaves undeployed


def test_a_moved_link_is_followed_between_jobs_and_only_a_second_restart_restarts_again(site, apps):
    busy = apps.running("shop", timeout=80 * 60)
    release = site.followed(site.deploy("shop"))
    assert site.job("shop").release == release
    assert len(site.started_in(release, len(SLOTS) - 1)) == len(SLOTS) - 1

    hook = apps.start("restart", "shop")
    site.wait(lambda: site.verdict("shop")["unfinished"])
    assert apps.finish("shop", busy).events(busy) == ["start", "end"]
    assert "shop-redis, shop-idle had already followed this deploy" in hook.wait().ok().output
    assert site.started_in(release) == SLOTS
    site.command("restart shop")
    assert site.started_in(release, 2 * len(SLOTS)) == sorted(SLOTS * 2)


def test_a_hook_that_comes_first_leaves_nothing_to_follow(site, server):
    server.sh(f"systemctl stop {WATCHDOG}")
    release = site.deploy("shop")
    site.command("restart shop")
    server.sh(f"systemctl start {WATCHDOG}")
    assert site.started_in(release, len(SLOTS)) == SLOTS
    site.followed(site.deploy("shop"))
    assert site.started_in(release) == SLOTS


def test_a_change_of_env_is_followed_after_the_quiet_time_and_a_stale_cache_is_named(site, server, apps):
    site.wait(lambda: all(len(site.starts(app)) == 2 for app in ("edited", "cached")))
    *_, started, greeting = site.starts("edited")[1]
    assert greeting == "hello"
    assert started >= int(server.sh("stat -c %Y /srv/edited/shared/.env").stdout) + 30
    found = apps.findings("edited", "cached")
    assert (set(found["edited"]), set(found["cached"])) == (set(), {"config-cache-stale"})


def test_neither_half_an_upload_nor_an_app_in_maintenance_is_followed(site, server):
    site.refused("broken", "app/Half.php does not parse")
    assert [len(site.starts(app)) for app in ("broken", "down")] == [1, 1]
    server.sh("rm /srv/broken/current/app/Half.php")
    server.artisan("down", "up")
    site.wait(lambda: len(site.starts("down")) == 2)


def test_queue_restart_restarts_nothing_twice(site, server):
    def restart():
        server.sh("sleep 1")  # Laravel notes the time of a restart in seconds
        server.artisan("shop", "queue:restart")

    early = site.deploy("shop")
    server.artisan("shop", "queue:restart")
    site.followed(early)
    assert site.job("shop", connection="redis").release == early
    assert site.started_in(early, len(SLOTS)) == SLOTS

    server.sh("sleep 1")
    site.followed(site.deploy("shop"))
    worker = site.job("shop", connection="redis").pid
    restart()
    assert [site.job("shop", connection="redis").pid for _ in range(2)] == [worker] * 2
    restart()
    assert [site.job("shop", connection="redis").pid for _ in range(2)][1] != worker


def test_horizon_follows_past_a_long_job_and_a_hook_meanwhile_waits_for_that(site, apps):
    busy = apps.running("api", timeout=80 * 60)
    release = site.deploy("api")
    assert site.job("api").release == release
    hook = apps.start("restart", "api")
    site.wait(lambda: "another run is changing this app" in hook.output)
    assert apps.finish("api", busy).events(busy) == ["start", "end"]
    assert "api-horizon had already followed this deploy" in hook.wait().ok().output
    assert site.started_in(release).count("api-horizon_00") == 1


def test_holds_last_through_ten_deploys_which_end_on_the_last(site, server):
    site.command("pause shop-redis")
    server.sh("supervisorctl stop 'shop-idle:*'")
    last = server.deploy("shop", files=FILES | OWN, activate=False)
    for release in [*(f"/srv/shop/releases/{number}" for number in (1, 2, 3) * 3), last]:
        server.activate("shop", release)
        time.sleep(0.7)
    site.followed(release)
    site.wait(lambda: site.started_in(release) == SLOTS[:2])
    assert site.job("shop").release == release
    running = [name for name, process in server.processes().items() if process.pid and name.startswith("shop")]
    assert running == [f"shop-database:{slot}" for slot in SLOTS[:2]]
    site.command("resume shop")


def test_a_first_deploy_starts_the_workers(site, server):
    server.deploy("new", env={"DB_QUEUE_RETRY_AFTER": 200})
    site.job("new")
    assert "\nstopwaitsecs=230\n" in server.read("/etc/supervisor/conf.d/new-database.conf")


def test_a_refused_release_runs_no_job_is_told_and_is_taken_up_once_it_is_fixed(site, server):
    good, before = site.verdict("shop")["release"], site.starts("shop")
    bad = site.deploy("shop", UNSAFE)
    site.refused("shop", "[timeout-retry-after]")
    assert site.starts("shop") == before
    server.artisan("shop", "queue:restart")
    site.wait(lambda: len(site.starts("shop")) >= len(before) + 2)
    assert site.job("shop").release == good
    told, *_ = site.wait(lambda: [text for text in Receiver(server).texts("alerts") if "[release-refused]" in text])
    assert f"{bad} is not rolled out" in told
    assert f"One that has to start starts in {good}" in told

    server.sh(f"rm -r {good}")
    site.wait(lambda: site.slots("shop", "waiting_for_release") >= 2)
    [job] = server.dispatch("shop", seconds=3)
    assert site.started_in(bad) == []
    server.write(f"{bad}/config/queue.php", QUEUES, user="shop")
    assert site.once("shop", job).release == site.followed(bad)


def test_no_job_starts_in_a_deleted_release_with_the_watchdog_dead_and_it_catches_up(site, server):
    old = {app: site.verdict(app)["release"] for app in ("shop", "api", "blocked")}
    site.job("blocked", connection="redis")  # its worker now waits in the store, and is handed the next job there
    server.sh(f"systemctl stop {WATCHDOG}")
    new = {app: site.deploy(app) for app in old}
    server.sh(f"rm -r {' '.join(old.values())}")
    routes = [("blocked", "redis"), ("shop", "database"), ("api", "redis")]
    jobs = [(app, *server.dispatch(app, connection=connection)) for app, connection in routes]
    assert [site.once(app, job).release for app, job in jobs] == [new[app] for app, _ in routes]
    assert "shop-idle_00" not in site.started_in(new["shop"])
    server.sh(f"systemctl start {WATCHDOG}")
    assert site.started_in(site.followed(new["shop"]), len(SLOTS)) == SLOTS


def test_a_worker_that_started_in_a_bad_release_with_the_watchdog_dead_is_sent_back(site, server):
    good = site.verdict("edited")["release"]
    server.sh(f"systemctl stop {WATCHDOG}")
    bad = site.deploy("edited", UNSAFE)
    server.sh("supervisorctl restart 'edited-database:*'")
    site.wait(lambda: site.started_in(bad))
    server.sh(f"systemctl start {WATCHDOG}")
    site.wait(lambda: site.starts("edited")[-1][1] == good)
    server.activate("edited", good)


def test_an_uninstall_that_meets_a_followed_deploy_leaves_nothing(site, apps, server):
    busy = apps.running("api", timeout=80 * 60)
    assert site.deploy("api") == site.job("api").release
    site.deploy("api")  # this one has to wait for its turn too
    uninstall = server.start_play("stoker.laravel.uninstall", {"queue_uninstall_all": True})
    site.wait(lambda: "another run is changing this app" in uninstall.output or not uninstall.running)
    assert apps.finish("api", busy).events(busy) == ["start", "end"]
    uninstall.wait().ok()
    assert server.processes() == {}
    left = "ls -d /var/lib/queue-workers /run/queue-workers-records /run/queue-workers/*.verdict"
    assert server.sh(f"{left}; pgrep -af '[w]atchdog.follow'", check=False).stdout == ""
