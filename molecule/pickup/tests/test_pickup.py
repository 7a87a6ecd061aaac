"""Instant pickup, and scale to zero. The idle minute of the second passes behind the tests of the first.

The workers of `shop` sleep for longer than any test waits, so a job that starts at all was not found by a poll.
"""

import time

import pytest

from harness.apps import FILES, together
from harness.command import Command
from harness.pickup import AFTER_COMMIT, lookouts, records

PATIENCE = 240
PASSWORD = "l00kout-passw0rd"
SLEEPY = {"sleep": 1000, "timeout": 1100, "instant_pickup": True, "queue": ["high", "low"], "tries": 1}
LONG = {"DB_QUEUE_RETRY_AFTER": 1200, "REDIS_QUEUE_RETRY_AFTER": 1200}
DRIVERS = ("redis", "database")
# A queue of a class that the guard does not know.
ODD = {
    "routes/console.php": FILES["routes/console.php"]
    + """
class OddQueue extends Illuminate\\Queue\\DatabaseQueue {}
app('queue')->addConnector('database', fn () => new class implements Illuminate\\Queue\\Connectors\\ConnectorInterface {
    public function connect(array $config) { return new OddQueue(app('db')->connection(), 'jobs', 'odd', 90); }
});
"""
}
AT_ZERO = ("pushed", "delayed", "left", "killed", "scaled", "paused")


def own_queue(name, connection, **settings):
    return {"name": name, "connection": connection, "queue": [name], "processes": 1, **settings}


class Site:
    def __init__(self, apps):
        self.apps, self.server, self.command = apps, apps.server, Command(apps.server)

    def wait(self, condition):
        return self.server.wait_for(condition, PATIENCE)

    def once(self, app, *jobs):
        ledger = self.server.wait_for_jobs(app, jobs, timeout=PATIENCE)
        assert [ledger.events(job) for job in jobs] == [["start", "end"]] * len(jobs)
        return [entry for entry in ledger if entry.id in jobs and entry.event == "start"]

    def idle(self, app, program, count):
        """The workers, once that many wait."""

        def waiting():
            found = records(self.server, app, program)
            return len(found) == count and all(each["state"] == "sleeping" for each in found.values()) and set(found)

        return self.wait(waiting)

    def at_zero(self, app, program):
        """The lookout, once the program has no other process."""

        def alone():
            found = set(records(self.server, app, program))
            return len(found) == 1 and found <= lookouts(self.server, app) and found.pop()

        return self.wait(alone)

    def status(self, app):
        [report] = self.command.json(f"status {app}", rc=None)["apps"]
        return report

    def warning(self, app):
        return self.wait(lambda: [each for each in self.status(app)["findings"] if each["id"] == "queues-unwatched"])

    def redis(self, words):
        return self.server.sh(f"$(command -v valkey-cli redis-cli | head -1) -a {PASSWORD} {words}").stdout


@pytest.fixture(scope="module")
def site(apps, server):
    server.sh(
        f"echo 'requirepass {PASSWORD}' | tee -a $(ls /etc/valkey/valkey.conf /etc/redis/redis.conf)", check=False
    )
    server.sh(f"systemctl restart {server.store}")
    env = {"REDIS_PASSWORD": PASSWORD, "REDIS_DB": 2}
    sleepy = [{"name": name, "connection": name, "processes": 2, **SLEEPY} for name in DRIVERS]
    zero = [own_queue(name, DRIVERS[index % 2]) for index, name in enumerate(AT_ZERO)]
    zero[0]["processes"] = zero[4]["processes"] = 2
    together(
        lambda: apps.add("shop", env | LONG, workers=sleepy),
        lambda: apps.add("quiet", env, scale_to_zero=True, workers=zero),
        lambda: apps.add("moved", env, scale_to_zero=True, workers=[own_queue("redis", "redis")]),
        lambda: apps.add("odd", env, ODD, workers=[own_queue("odd", "database", scale_to_zero=True)]),
    )
    apps.play("site").ok()
    return Site(apps)


@pytest.mark.parametrize("driver", DRIVERS)
def test_an_idle_worker_starts_jobs_of_any_queue_in_order_of_priority_and_a_delayed_one_when_due(site, apps, driver):
    site.idle("shop", driver, 2)
    held = apps.running("shop", connection=driver, queue="low")
    due = apps.php(
        "shop",
        f"""$queue = app('queue')->connection('{driver}');
        $queue->later($due = now()->addSeconds(4), new App\\Jobs\\LedgerJob('low-{driver}', 0), '', 'low');
        $queue->later($due, new App\\Jobs\\LedgerJob('high-{driver}', 0), '', 'high');
        echo $due->getTimestamp();""",
    )
    first, second = site.once("shop", f"low-{driver}", f"high-{driver}")
    assert (first.id, second.id) == (f"high-{driver}", f"low-{driver}")
    assert first.time >= int(due)
    assert apps.finish("shop", held).events(held) == ["start", "end"]


@pytest.mark.parametrize("driver", DRIVERS)
def test_jobs_that_come_together_wake_every_idle_worker(site, apps, driver):
    site.idle("shop", driver, 2)
    jobs = site.server.dispatch("shop", 2, job="WaitingJob", connection=driver, queue="high")
    site.server.wait_for_jobs("shop", jobs, "start", PATIENCE)
    apps.finish("shop", *jobs)


def test_queue_restart_is_heard_before_the_next_job_and_by_every_idle_worker(site):
    before = site.idle("shop", "redis", 2)
    site.server.artisan("shop", "queue:restart")
    [start] = site.once("shop", *site.server.dispatch("shop", connection="redis", queue="low"))
    assert start.pid not in before
    site.wait(lambda: not before & set(records(site.server, "shop", "redis")))


def test_a_stop_does_not_wait_for_the_sleep(site):
    before = site.idle("shop", "redis", 2) | site.idle("shop", "database", 2)
    assert site.command.start("restart shop").wait() == 0
    assert not any(map(site.apps.lives, before))


def test_redis_tells_of_a_push_and_of_a_delayed_job(site, apps):
    """A watch also asks again after a while, which would hide it from the other tests if it were not told."""
    told = apps.php(
        "shop",
        """require '/usr/local/lib/queue-workers/guard/load.php';
        $queue = app('queue')->connection('redis');
        $watch = Stoker\\Guard\\Watch::of(Stoker\\Guard\\Watches::describe($queue, ['first', 'second']));
        foreach (['first' => 600, 'second' => 0] as $name => $delay) {
            echo $watch->look(0) > 0 ? 'idle ' : 'ready ';
            $delay ? $queue->later($delay, 'Job', '', $name) : $queue->push('Job', '', $name);
            [$read, $none] = [[$watch->news()], null];
            echo stream_select($read, $none, $none, 120) ? 'told ' : 'silent ';
        }
        echo $watch->look(0) > 0 ? 'idle' : 'ready';
        $queue->clear('first');
        $queue->clear('second');""",
    )
    assert told == "idle told idle told ready"


def test_a_closed_connection_is_opened_again(site):
    site.idle("shop", "redis", 2)
    site.wait(lambda: " flags=t " in site.redis("client list"))
    site.redis("client kill type normal")
    site.once("shop", *site.server.dispatch("shop", connection="redis", queue="high"))


def test_auto_is_on_only_where_no_job_can_start_before_its_commit(site):
    notes = site.command.json("validate quiet")["notes"]
    assert [note.partition(":")[0] for note in notes] == [f"quiet-{name}" for name in AT_ZERO[::2]]
    assert all("Set after_commit on connection 'redis'" in note for note in notes)
    leads = site.server.sh("ls /run/queue-workers-records/quiet/*.lead").stdout.split()
    assert len(leads) == len(AT_ZERO[1::2])


def test_a_driver_that_cannot_be_watched_keeps_its_worker_and_status_says_why(site):
    assert "cannot watch this queue driver" in site.warning("odd")[0]["what"]
    site.once("odd", *site.server.dispatch("odd", connection="database", queue="odd"))


def test_a_program_at_zero_is_healthy_and_site_leaves_it_there(site, apps):
    before = {site.at_zero("quiet", name) for name in AT_ZERO}
    assert not apps.play("site", "quiet").ok().changed
    report = site.status("quiet")
    assert report["healthy"], report["findings"]
    assert {row["pid"] for row in report["processes"] if row["at_zero"]} == before
    assert "at zero" in site.command("status quiet-pushed").stdout
    assert not site.server.sh(
        f"grep -rls -D skip {PASSWORD} /run/queue-workers* /var/log/queue-workers", check=False
    ).stdout


def test_a_push_starts_a_worker_and_the_program_grows(site, apps):
    site.at_zero("quiet", "pushed")
    jobs = site.server.dispatch("quiet", 2, job="WaitingJob", connection="redis", queue="pushed")
    site.server.wait_for_jobs("quiet", jobs, "start", PATIENCE)
    apps.finish("quiet", *jobs)
    site.once("quiet", *jobs)


def test_a_delayed_job_and_one_that_a_dead_worker_has_left_start_a_worker(site, apps):
    site.at_zero("quiet", "delayed"), site.at_zero("quiet", "left")
    apps.php(
        "quiet",
        """app('queue')->connection('database')->later(2, new App\\Jobs\\LedgerJob('delayed', 0), '', 'delayed');
        $queue = app('queue')->connection('redis');
        $queue->push(new App\\Jobs\\LedgerJob('left', 0), '', 'elsewhere');
        $reserved = $queue->pop('elsewhere')->getReservedJob();
        $queue->getConnection()->zadd('queues:left:reserved', time() + 2, $reserved);""",
    )
    site.once("quiet", "delayed", "left")


def test_a_worker_takes_over_from_a_lookout_that_dies_and_status_says_why(site):
    site.server.sh(f"kill -KILL {site.at_zero('quiet', 'killed')}")
    [finding] = site.warning("quiet")
    assert finding["where"] == "quiet-killed"
    assert "has failed" in finding["what"]
    site.once("quiet", *site.server.dispatch("quiet", connection="database", queue="killed"))


def test_a_scale_has_exactly_its_workers(site):
    lookout = site.at_zero("quiet", "scaled")
    site.command("scale quiet-scaled 1")
    [worker] = site.wait(lambda: records(site.server, "quiet", "scaled"))  # A recent poll in its slot passes it.
    assert worker not in {lookout, *lookouts(site.server, "quiet")}


def test_a_pause_ends_the_lookout_and_a_job_waits_for_the_resume(site):
    lookout = site.at_zero("quiet", "paused")
    site.command("pause quiet-paused")
    assert not site.apps.lives(lookout)
    jobs, resumed = site.server.dispatch("quiet", connection="database", queue="paused"), time.time()
    site.command("resume quiet-paused")
    assert site.once("quiet", *jobs)[0].time > resumed


def test_a_deploy_at_zero_is_verified_by_a_poll_and_brings_its_after_commit(site, apps):
    site.at_zero("moved", "redis")
    release = apps.deploy("moved", files=AFTER_COMMIT)
    site.wait(
        lambda: any(
            each["ready"] and each["release"] == release for each in records(site.server, "moved", "redis").values()
        )
    )
    assert not lookouts(site.server, "moved")
    site.wait(lambda: site.server.sh("ls /run/queue-workers-records/moved/*.lead", check=False).stdout)
