"""Boots take compiled PHP from a cache, which no kind of deploy can make stale."""

import json

import pytest

from harness.apps import FILES, worker

PATIENCE = 240
CACHE = "/var/cache/queue-workers/warm"
# Each boot notes its word, and whether it had to compile that. PHP warns of these parameters only as it compiles.
WORD = "<?php function ($a = 1, $b) {}; return 'one';"
NOTES = """
$compiled = false;
set_error_handler(function () use (&$compiled) { $compiled = true; });
$word = require base_path('app/word.php');
restore_error_handler();
$kind = function_exists('stoker_request') ? 'inspection' : $_SERVER['argv'][1];
file_put_contents(storage_path('boots'), json_encode([$kind, $word, $compiled])."\\n", FILE_APPEND);
"""
WORKERS = {"queue:work", "horizon:work"}
SCHEDULED = {"schedule:run", "horizon:snapshot"}  # one may be booting at a deploy


class Warm:
    def __init__(self, server):
        self.server = server

    def boots(self, word):
        """Since the last deploy, each of which has one word alone: the kinds, and those that used the cache."""
        boots = [json.loads(line) for line in self.server.read("/srv/warm/shared/storage/boots").split("\n")[:-1]]
        assert {said for kind, said, _ in boots if kind not in SCHEDULED} <= {word}
        boots = [(kind, compiled) for kind, said, compiled in boots if said == word]
        return {kind for kind, _ in boots}, {kind for kind, compiled in boots if not compiled}

    def fill(self, word):
        """A file is left out in the second of its change, and a fill may be missed on a busy machine."""

        def is_cached():
            self.server.sh(f": > {CACHE}/index; runuser -u warm -- queue-workers restart warm-database")
            return "/app/word.php" in self.server.read(f"{CACHE}/index")

        self.server.wait_for(is_cached, PATIENCE)
        self.server.sh(f"grep -rq --include=word.php.bin {word} {CACHE}")

    def deploy(self, script):
        self.server.sh(f"cd /srv/warm/releases; {script}; : > ../shared/storage/boots")

    def wait(self, word, kinds):
        self.server.wait_for(lambda: kinds <= self.boots(word)[0], PATIENCE)


def in_place(old, new, release="1"):
    """The file keeps its date, its size and its inode."""
    file = f"{release}/app/word.php"
    return f"cp -p {file} ../was; sed s/{old}/{new}/ ../was > {file}; touch -r ../was {file}"


@pytest.fixture(scope="module")
def warm(apps, server):
    files = {"routes/console.php": FILES["routes/console.php"] + NOTES}
    files["routes/schedule.php"] = "<?php $schedule->call(fn () => null);"
    settings = {"horizon": True, "workers": [worker("database", sleep=3)], "scheduler": True, "follow_deploys": False}
    apps.add("warm", {"HORIZON_PROCESSES": 1}, files | {"app/word.php": WORD}, **settings)
    apps.play("site").ok()
    return Warm(server)


def test_a_deploy_in_place_that_keeps_dates_and_sizes_is_seen_by_a_hook(warm, server):
    warm.fill("one")
    warm.deploy(in_place("one", "two"))
    server.sh("queue-workers restart warm")
    warm.wait("two", {"inspection", "horizon", *WORKERS})


def test_and_with_no_hook_by_each_worker_that_starts(warm, server):
    warm.fill("two")
    warm.deploy(in_place("two", "six"))
    server.sh("pkill -KILL -u warm -f '^[^ ]*php[^ ]* [^ ]*artisan (queue|horizon):work'")
    warm.wait("six", WORKERS)


def test_an_older_release_that_takes_the_same_path_is_seen(warm, server):
    warm.deploy(f"cp -a 1 prepared; {in_place('six', 'ten', 'prepared')}")
    warm.fill("six")
    server.sh("supervisorctl stop 'warm-database:*' 'warm-horizon:*'")
    warm.deploy("mv 1 gone; mv prepared 1")
    server.sh("supervisorctl start 'warm-database:*' 'warm-horizon:*'")
    warm.wait("ten", WORKERS)


def test_each_kind_of_boot_uses_it_but_horizons_master_and_supervisors(warm, server):
    warm.fill("ten")
    server.sh("queue-workers restart warm")
    server.wait_for(lambda: {"inspection", "schedule:run", *WORKERS} <= warm.boots("ten")[1], PATIENCE)
    assert not {"horizon", "horizon:supervisor"} & warm.boots("ten")[1]  # it would count against their memory limits


def test_no_other_user_can_read_or_write_it_and_it_leaves_with_the_app(warm, apps, server):
    assert server.sh(f"stat -c '%U %a' {CACHE} {CACHE}/..").stdout.split("\n")[:2] == ["warm 700", "root 755"]
    apps.apps["warm"]["state"] = "absent"
    apps.play("site").ok()
    assert not server.exists(CACHE)
