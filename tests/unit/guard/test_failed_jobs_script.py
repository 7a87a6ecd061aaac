"""plugin_utils/php/failed_jobs.php. It is here for the fixture app that the guard's tests have."""

import base64
import json
import os
import shutil
import sqlite3
import subprocess
import time

import pytest

from plugins.module_utils.host.php import merged
from plugins.module_utils.plan.failed_jobs import exact
from plugins.plugin_utils.plan.render import php_script
from plugins.plugin_utils.plan.runtime import SCRIPTS

NOW = int(time.time())
LIST_ONLY = """app()->instance('queue.failer', new class (app('queue.failer')) {
    public function __construct(private $table) {}
    public function __call($name, $arguments) { return $this->table->$name(...$arguments); }
});"""


class App:
    """Its time zone is 9 hours ahead of UTC."""

    def __init__(self, folder, setup):
        self.folder, self.database = folder, sqlite3.connect(folder / "storage/database.sqlite")
        with (folder / "routes/console.php").open("a") as file:
            file.write(f"date_default_timezone_set('Asia/Tokyo'); {setup}")

    def fail(self, *jobs):
        for uuid, job, exception, age, queue in jobs:
            payload = job if isinstance(job, dict) else {"uuid": uuid, "displayName": job, "data": {"x": "x" * 500}}
            when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(NOW - age + 9 * 3600))
            row = (uuid, queue, json.dumps(payload, separators=(",", ":")), exception, when)
            self.database.execute("insert into failed_jobs values (null, ?, 'database', ?, ?, ?, ?)", row)
        self.database.commit()

    def ask(self, action, wanted, seconds=300, queue_keys=None, **more):
        request = {"action": action, "seconds": seconds, "descriptor": 1, "limit": 2, **more}
        request["filter"] = exact(wanted, NOW) | {"queue_keys": queue_keys}
        encoded = base64.b64encode(json.dumps(request).encode()).decode()
        script = php_script(*SCRIPTS["failed_jobs"]).replace("@REQUEST@", encoded)
        script = script.replace("'memory_limit', '-1'", "'memory_limit', '32M'").encode()
        env = {"PATH": os.environ["PATH"]}
        answer = merged(subprocess.run(["php"], input=script, cwd=self.folder, env=env, capture_output=True).stdout)
        assert "error" not in answer
        return answer["found" if action == "find" else "outcome"]

    def left(self):
        return "".join(uuid for (uuid,) in self.database.execute("select uuid from failed_jobs order by id"))


@pytest.fixture(params=["table", "list only"])
def app(request, migrated_app, tmp_path):
    app = App(shutil.copytree(migrated_app, tmp_path / "app"), LIST_ONLY * (request.param != "table"))
    app.fail(
        ("a", "App\\Send", "App\\Oops: one in /a.php:1\nStack trace", 9000, "mail"),
        ("b", "App\\Resend", "Error in /a.php:1", 600, "default"),
        ("c", {"data": {"x": "x" * 900, "commandName": "App\\Send"}}, "App\\Oops: two", 300, "mail"),
        ("d", "Shop\\Send", "not an exception", 60, "default"),
    )
    return app


only_a_table = pytest.mark.parametrize("app", ["table"], indirect=True)


def test_groups_by_class_and_exception(app):
    found = app.ask("find", {})
    assert (found["count"], found["read"], [job["id"] for job in found["jobs"]]) == (4, 4, ["d", "c"])
    largest = {"job": "App\\Send", "exception": "App\\Oops", "count": 2, "uuid": "a"}
    assert found["groups"][0] == largest | {"first": NOW - 9000, "last": NOW - 300}
    assert [each["exception"] for each in found["groups"][1:]] == ["", "Error"]


def test_filters(app):
    def ids(queue_keys=None, **wanted):
        return "".join(job["id"] for job in app.ask("find", wanted, queue_keys=queue_keys, limit=9)["jobs"])

    assert ids(job="\\app\\\\send::class") == ids(queue="database:mail") == "ca"
    assert ids(job="AppSend", since="1h", queue="mail") == "c"
    assert ids(hours=2) == ids([("database", "mail"), ("redis", "default")], ids=["a", "b"]) == "a"
    assert app.ask("find", {"job": "Send"}, limit=0)["classes"] == ["Shop\\Send", "App\\Send"]


def test_retry_and_forget_take_a_class_and_a_time(app):
    last = app.ask("find", {}, limit=0)["last"]
    assert app.ask("forget", {}, last=0, count=4)["done"] == 0  # all have failed since
    assert app.ask("retry", {"job": "App\\Resend"}, last=last, count=1)["done"] == 1
    assert app.database.execute("select queue from jobs").fetchall() == [("default",)]
    assert app.ask("forget", {"job": "App\\Send", "since": "1h"}, last=last, count=1)["done"] == 1
    assert app.left() == "ad"


@only_a_table
def test_a_later_failure_is_left_alone_and_so_is_all_once_time_is_up(app):
    assert app.ask("forget", {}, seconds=-1, last=3, count=3)["left"] == 3
    assert app.ask("forget", {}, last=3, count=3) == {"done": 3, "refused": 0, "left": 0, "causes": []}
    assert app.left() == "d"


@only_a_table
def test_a_table_that_is_larger_than_the_memory(app):
    app.fail(*((f"x{n}", f"Job{n}" if n % 2 else "Many", "E: " + "x" * 2000, 9, "default") for n in range(20_000)))
    found = app.ask("find", {})
    assert (found["read"], len(found["groups"]), found["groups"][0]["count"]) == (20_004, 20, 10_000)
    hurried = app.ask("find", {}, seconds=0)
    assert (hurried["count"], hurried["read"]) == (20_004, 2)
    assert app.ask("forget", {"job": "Many"}, last=found["last"], count=10_000)["done"] == 10_000
