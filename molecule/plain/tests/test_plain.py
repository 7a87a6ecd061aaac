"""We never do worse than a plain worker: the same jobs run under one and under ours, and leave the same ledger."""

from functools import partial

import pytest

from harness import scripted
from harness.apps import FILES, together, worker
from harness.scripted import dispatch, job, stories, wait_until_empty

CONNECTIONS = ("database", "redis", "blocking", "stand-in", "own-keys")
SIDES = ("plain", "ours")
# A stand-in for MongoDB's driver: its job is a DatabaseJob, whose id is not the row's `id`.
OWN_KEYS = """<?php
use Illuminate\\Queue\\{Connectors\\ConnectorInterface, DatabaseQueue, Jobs\\DatabaseJob};
config(['queue.connections.own-keys' => ['driver' => 'own-keys', 'queue' => 'own']]);
Illuminate\\Support\\Facades\\Queue::extend('own-keys', fn () => new class implements ConnectorInterface {
    public function connect(array $config) {
        return new class(app('db')->connection(), 'jobs', 'own', 90) extends DatabaseQueue {
            protected function marshalJob($queue, $row) {
                $row = $this->markJobAsReserved($row);
                return new class(app(), $this, $row, $this->connectionName, $queue) extends DatabaseJob {
                    public function getJobId() { return "key-{$this->job->id}"; }
                    public function release($delay = 0) {
                        $this->delete();
                        $this->database->release($this->queue, $this->job, $delay);
                        [$this->deleted, $this->released] = [false, true];
                    }
                };
            }
        };
    }
});
"""
OWN_HANDLER = "<?php app()->bind(Illuminate\\Queue\\CallQueuedHandler::class);"


def work(connection):
    def one(name, deeds="", **properties):
        return job(f"{connection}-{name}", deeds, **properties)

    return [
        one("returns", "sleep:0.1 write seeQueue"),
        one("retried", "!throw"),
        one("fails", "throw"),
        one("gives-up", "fail"),
        one("releases", "!release"),
        one("locked", lock=connection, ownLock=connection),
        one("unique", kind="UniqueScriptedJob"),
        f"{one('chain', 'append')}->chain([{one('link')}])->allOnConnection('{connection}')",
        one("background", "background:5"),
        one("after-response", "afterResponse:2"),
    ]


@pytest.fixture(scope="module", autouse=True)
def _site(apps):
    console = FILES["routes/console.php"] + "require __DIR__ . '/own-keys.php';"
    files = scripted.FILES | {"routes/own-keys.php": OWN_KEYS, "routes/console.php": console}
    workers = [worker(name, tries=2, backoff=[0]) for name in CONNECTIONS]
    for each in workers[-2:]:
        each["retry_after"] = 90
    together(
        lambda: apps.add("plain", {"CACHE_STORE": "redis"}, files, state="absent"),
        lambda: apps.add("ours", {"CACHE_STORE": "redis"}, files, follow_deploys=False, workers=workers),
    )
    apps.play("site", "ours").ok()


def test_the_ledgers_are_the_same(apps, server):
    def run(app, connection):
        dispatch(apps, app, work(connection), connection)
        if app == "plain":  # one after another, as plain workers that share SQLite lose jobs
            server.artisan(app, "queue:work", connection, "--tries=2", "--stop-when-empty", "--sleep=0")
        wait_until_empty(apps, app, connection)

    def run_ours():
        together(*(partial(run, "ours", each) for each in CONNECTIONS))
        apps.play("restart", "ours").ok()

    together(run_ours, lambda: [run("plain", each) for each in CONNECTIONS])
    later = [f"{each}-{kind}-later" for each in CONNECTIONS for kind in ("background", "after-response")]
    names = {entry.id for app in SIDES for entry in server.wait_for_jobs(app, later)}
    assert len(names) == len(CONNECTIONS) * (len(work("")) + 4)
    assert stories(apps, "ours", names) == stories(apps, "plain", names)
    assert set(scripted.failed(apps, "ours")) == set(scripted.failed(apps, "plain"))


def test_status_says_which_protection_is_off(apps):
    found = apps.findings("ours")["ours"]["protection-off"]
    assert [each for each in CONNECTIONS if f"ours-{each} " in found] == ["stand-in", "own-keys"]
    assert "a queue driver or job class that the guard does not know" in found


def test_an_apps_own_handler_is_left_in_place(apps, server):
    server.write("/srv/ours/current/worker.php", OWN_HANDLER)
    server.sh("supervisorctl restart 'ours-redis:*'")
    first, second = "handled-first", "handled-second"
    dispatch(apps, "ours", [f"{job(first, '!throw')}->chain([{job(second)}])->allOnConnection('redis')"])
    server.wait_for_jobs("ours", [second])
    server.sh("rm /srv/ours/current/worker.php")
    assert stories(apps, "ours", [first, second]) == {first: "start start end", second: "start end"}
    assert "ours-redis its workers have a CallQueuedHandler that" in apps.findings("ours")["ours"]["protection-off"]


def test_a_reboot_waits_for_work_in_the_background(apps, server):
    dispatch(apps, "ours", [job("reboot", "background:8")], "redis")
    server.wait_for_jobs("ours", ["reboot-later"], "start")
    server.reboot()
    assert stories(apps, "ours", ["reboot-later"]) == {"reboot-later": "start end"}
