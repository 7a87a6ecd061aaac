"""No job harms the next."""

import pytest

from harness import scripted, stores
from harness.apps import together, worker
from harness.scripted import dispatch, job, open_gates, stories, wait_until_empty

# Each job's deeds, what it must record, and whether its row is kept.
LEAKS = {
    "returns": ("begin write", "start end", False),
    "nested": ("write begin begin", "start end", True),
    "raw": ("begin:raw write", "start end", False),
    "multi": ("write begin:redis", "start end", True),
    "no-autocommit": ("write begin:always", "start end", True),
    "throws": ("!begin write !throw", "start start end", True),
    "releases": ("!begin !release", "start end start end", False),
    "fails": ("begin write fail", "start failed end", False),
    "undoes-failure": ("begin fail rollBack", "start failed end", False),
    "undoes-release": ("!begin !release !rollBack", "start end start end", False),
}
STOCK_PROVIDER = {
    "app/Providers/AppServiceProvider.php": "<?php namespace App\\Providers; "
    "class AppServiceProvider extends \\Illuminate\\Support\\ServiceProvider {}"
}
STOCK_SQLITE = "DB::statement('pragma journal_mode = delete');"


@pytest.fixture(scope="module", autouse=True)
def _site(apps, server):
    workers = [worker(name, backoff=[0]) for name in ("database", "redis")]
    together(
        lambda: apps.add("lite", files=scripted.FILES, workers=workers),
        lambda: apps.add("maria", stores.install(server, "mariadb", "maria").env, scripted.FILES, workers=workers),
        lambda: apps.add("stock", files=scripted.FILES | STOCK_PROVIDER),
    )
    apps.php("stock", STOCK_SQLITE)
    apps.play("site").ok()


def rows(apps, app):
    return set(apps.php(app, "echo DB::table('cache')->pluck('key')->implode(' ');").replace("row-", "").split())


@pytest.mark.parametrize("connection", ["database", "redis"])
@pytest.mark.parametrize("app", ["lite", "maria"])
def test_an_open_transaction_is_rolled_back_and_later_jobs_keep_their_writes(apps, app, connection):
    jobs, expected, kept = [], {}, set()
    for kind, (deeds, story, is_kept) in LEAKS.items():
        name, later = f"{connection}-{kind}", f"{connection}-{kind}-later"
        jobs += [job(name, deeds, lock="one"), job(later, "write", lock="one")]
        expected |= {name: story, later: "start end"}
        kept |= {name, later} if is_kept else {later}
    dispatch(apps, app, jobs, connection)
    wait_until_empty(apps, app, connection)
    assert stories(apps, app, expected) == expected
    assert rows(apps, app) & set(expected) == kept
    assert set(scripted.failed(apps, app)) & set(expected) == {f"{connection}-fails", f"{connection}-undoes-failure"}


def test_a_job_that_deletes_itself_in_the_transaction_of_its_work_and_throws_is_kept(apps, server):
    dispatch(apps, "lite", [job("atomic", "begin write delete throw"), job("atomic-later")], "database")
    server.wait_for_jobs("lite", ["atomic-later"])
    assert apps.php("lite", "echo DB::table('jobs')->where('payload', 'like', '%atomic\\\\\"%')->delete();") == "1"


def test_status_tells_what_became_of_the_writes(apps, server):
    dispatch(apps, "maria", [job("schema", "begin write changeSchema", "UniqueScriptedJob")])
    told = r"closed a database transaction that App\Jobs\UniqueScriptedJob had left open"
    server.wait_for(lambda: told in apps.log("maria"))
    found = apps.findings("maria")["maria"]["transaction-left-open"]
    assert told in found
    assert r"rolled back a database transaction that App\Jobs\ScriptedJob had left open" in found
    assert "schema" in rows(apps, "maria")


def test_two_workers_share_a_stock_sqlite(apps):
    names = [f"job{number}" for number in range(200)]
    dispatch(apps, "stock", [job(name, "readThenWrite") for name in names])
    wait_until_empty(apps, "stock", timeout=120)
    assert stories(apps, "stock", names) == dict.fromkeys(names, "start end")
    assert rows(apps, "stock") == set(names)


@pytest.mark.parametrize("how", ["sync", "handle", "default", "block"])
def test_signals_are_put_back_and_no_request_to_stop_is_lost(apps, server, how):
    changes, sees, stopped = f"{how}-changes", f"{how}-sees", f"{how}-stopped"
    jobs = [job(changes, f"signals:{how}"), job(sees, "seeSignals"), job(stopped, f"signals:{how} gate")]
    dispatch(apps, "lite", jobs)
    server.wait_for_jobs("lite", [stopped], "gate")
    [pid] = apps.pids("lite", changes)
    server.sh("supervisorctl signal WINCH 'lite-database:*'; sleep 0.5")
    open_gates(apps, "lite", [stopped])
    server.wait_for(lambda: not apps.lives(pid))
    assert stories(apps, "lite", [sees, stopped]) == dict.fromkeys([sees, stopped], "start end")
    assert apps.pids("lite", sees) == [pid]


def test_a_lookout_reads_a_queues_name_in_the_character_set_of_the_app(apps):
    """This belongs to `pickup`, which has no MariaDB."""
    found = apps.php(
        "maria",
        """require '/usr/local/lib/queue-workers/guard/load.php';
        putenv('QUEUE_WORKERS_RECORDS=storage');
        DB::statement('set names latin1');
        ($queue = app('queue')->connection('database'))->push('Job', '', 'café');
        $watch = Stoker\\Guard\\Watch::of(Stoker\\Guard\\Watches::describe($queue, ['café']));
        echo $watch->look(0) > 0 ? 'idle' : 'ready';
        $queue->clear('café');""",
    )
    assert found == "ready"
