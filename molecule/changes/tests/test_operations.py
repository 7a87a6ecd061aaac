"""Each operation, called on the server from the installed copy, with no controller."""

import json
import shlex

from harness import wait_for

PRELUDE = """
import json, sys
sys.modules.update(ansible=None, jinja2=None)
from queue_workers.model.change import Verb
from queue_workers.operations import control, failed_jobs, status, validate
from queue_workers.plan.failed_jobs import FailedJobsVerb
SHOP = {"only": ["shop"]}
"""


def call(server, expression):
    script = f"{PRELUDE}print(json.dumps({expression}, default=vars))"
    return json.loads(server.sh(f"cd /usr/local/lib/queue-workers; python3 -Bc {shlex.quote(script)}").stdout)


def running(server):
    return sorted(name.partition(":")[0] for name, process in server.processes().items() if process.pid)


def test_restart_and_status(server):
    release = server.deploy("shop")
    assert "old-release" in [each["id"] for each in call(server, "status.status({})")["apps"][0]["findings"]]
    plan, outcome = call(server, "control.control(Verb.DEPLOY, SHOP)")
    assert (plan["pending"]["programs"], outcome["failures"]) == (["shop-single", "shop-worker"], [])
    assert server.wait_for_jobs("shop", server.dispatch("shop"))[-1].release in release
    assert call(server, "status.status(SHOP)")["healthy"]


def test_validate_a_release_before_its_link_moves(server):
    good = server.sh("readlink /srv/shop/current").stdout.strip()
    config = server.read(f"{good}/config/queue.php").replace("(int) env('DB_QUEUE_RETRY_AFTER', 90)", "30")
    bad = server.deploy("shop", files={"config/queue.php": config})
    server.activate("shop", good)
    assert not call(server, "validate.validate(SHOP).refused")
    assert "timeout-retry-after" in [each["id"] for each in call(server, f"validate.validate(SHOP, {bad!r}).findings")]


def test_stop_pause_resume_and_start(server):
    for verb, name, left in (
        ("STOP", "shop-single", ["shop-worker"] * 2),
        ("PAUSE", "shop", []),
        ("RESUME", "shop", ["shop-worker"] * 2),
        ("START", "shop", ["shop-single", "shop-worker", "shop-worker"]),
    ):
        assert call(server, f"control.control(Verb.{verb}, dict(only=[{name!r}]))")[1]["failures"] == []
        assert running(server) == left


def test_retry_and_forget(server):
    def failed():
        return call(server, "failed_jobs.find(SHOP, {}, 10)")[0]["jobs"]

    call(server, "control.control(Verb.PAUSE, SHOP)")
    queued = server.dispatch("shop", 2)
    fail = (
        "import sqlite3; db = sqlite3.connect('/srv/shop/shared/storage/database.sqlite');"
        "db.executescript('''insert into failed_jobs (uuid, connection, queue, payload, exception) "
        "select json_extract(payload, '$.uuid'), 'database', queue, payload, 'Oops' from jobs; delete from jobs''')"
    )
    server.sh(f"runuser -u shop -- python3 -c {shlex.quote(fail)}")
    call(server, "control.control(Verb.RESUME, SHOP)")
    newer, older = (job["id"] for job in failed())
    assert call(server, f"failed_jobs.act(FailedJobsVerb.FORGET, SHOP, dict(ids=[{newer!r}]))")["shop"]["done"] == 1
    assert [job["id"] for job in failed()] == [older]
    assert call(server, "failed_jobs.act(FailedJobsVerb.RETRY, SHOP, {})")["shop"]["done"] == 1
    wait_for(lambda: server.ledger("shop").events(queued[0]) == ["start", "end"], 30)
    assert (failed(), server.ledger("shop").events(queued[1])) == ([], [])
