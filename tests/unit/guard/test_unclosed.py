"""A dead attempt that meets an outage before it is closed."""

import contextlib
import shutil
import sqlite3
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

from .conftest import SCRIPT, run_php

LONG_AGO = "record()->write(State::WAITING, 70, Clock::now() - 900);"
EXPIRE = "DB::table('jobs')->update(['reserved_at' => 1]);"
CLOSE = "Closer::closeAll(['1.died']);"
SIX_TURNS = """
    for ($turn = 0; $turn < 6; $turn++) {
        EarlierAttempt::prevents($job = poppedAgain(), Reservation::of($job));
    }"""
HOLDS_LOCK = r"""
    Protections::install();
    $a = begun(popped('', ['lock' => 'order']));
    $command = unserialize($a->job->payload()['data']['command']);
    $command->middleware()[0]->handle($command, function () {
        record()->write(State::IN_JOB, 60, Clock::now() - 61);
        leaveRecord();
        exit('null');
    });"""


@pytest.fixture
def worker(php, guard, tmp_path):
    """Has a real queue:work, with the whole guard, take one job."""

    def run():
        code = r"""app(\Illuminate\Contracts\Console\Kernel::class)
            ->call('queue:work --max-jobs=1 --stop-when-empty --sleep=0 --tries=5');"""
        script = SCRIPT.format(guard=guard, helpers=Path(__file__).with_name("helpers.php"), code=code)
        (tmp_path / "app/work.php").write_text(script)
        assert run_php(tmp_path / "app", "work.php", "queue:work") in ("", "null")

    return run


@pytest.fixture
def on_redis():
    """PHP that puts the queue on a Redis of this test's own."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
            while server.poll() is None and not socket.exists():
                time.sleep(0.05)
            yield f"""
                config(['queue.default' => 'redis', 'database.redis.default' => ['host' => '{socket}', 'port' => 0]]);
                $expire = function () {{
                    foreach (app('redis')->zrange('queues:default:reserved', 0, -1) as $copy) {{
                        app('redis')->zadd('queues:default:reserved', 1, $copy);
                    }}
                    app('queue')->migrateExpiredJobs('queues:default:reserved', 'queues:default');
                }};"""
            server.terminate()


@pytest.fixture
def other_database(php, tmp_path):
    """A second database, and PHP that makes it known. A call to it hangs while another connection has it locked."""
    path = shutil.copy(tmp_path / "app/storage/database.sqlite", tmp_path / "other.sqlite")
    config = f"""
        config(['database.connections.other' => [
            'driver' => 'sqlite', 'database' => '{path}', 'options' => [\\PDO::ATTR_TIMEOUT => 900],
        ]]);
        config(['queue.connections.other' => ['connection' => 'other'] + config('queue.connections.database')]);"""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as connection:
        yield connection, config


def ledger(php):
    return php("return outcome();").get("ledger", "")


@pytest.mark.parametrize("stale", ["9.died", "1.died"], ids=["listed last", "listed first"])
def test_a_record_whose_turns_are_used_does_not_hide_a_later_one(php, worker, stale):
    php(f"begun(popped()); {LONG_AGO} leaveRecord('{stale}'); {SIX_TURNS}")
    php(f"begun(poppedAgain())->endCode(true); {LONG_AGO} leaveRecord('5.died'); {EXPIRE}")
    worker()
    assert ledger(php) == ""


@pytest.mark.parametrize("deeds", ["", "delete"], ids=["plain", "deletes itself"])
def test_the_chain_goes_on_after_a_job_that_has_returned(php, deeds):
    php(rf"""
        $job = popped('{deeds}');
        \Illuminate\Queue\Queue::createPayloadUsing(function () {{  // as it pushes the next job
            {LONG_AGO} leaveRecord();
            exit('null');
        }});
        work($job);""")
    assert php(f"{CLOSE} return outcome();") == {"store": "next waiting", "ledger": "start end"}


def test_a_listener_that_meets_the_outage_does_not_fail_a_finished_job(php):
    php(f"begun(popped())->endCode(true); {LONG_AGO} leaveRecord();")
    away = r"""
        config(['database.connections.tenants' => ['driver' => 'sqlite', 'database' => storage_path()]]);
        Event::listen(\Illuminate\Queue\Events\JobProcessing::class, fn () => DB::connection('tenants')
            ->select('select 1'));"""
    for _ in range(3):
        php(away + CLOSE)
    assert php(f"{CLOSE} return outcome();") == {"store": "next waiting"}


def test_a_store_that_hangs_does_not_fail_a_finished_job(php, other_database):
    other, config = other_database
    php(rf"""{config}
        $next = (new \App\Jobs\ScriptedJob('next'))->onConnection('other');
        app('queue')->push((new \App\Jobs\ScriptedJob('job'))->chain([$next]));
        begun(app('queue')->pop(), 5)->endCode(true);
        record()->write(State::FINISHING, 75, Clock::now() - 78);  // The watchdog has killed it in the same call.
        leaveRecord();""")
    other.execute("begin exclusive")
    threading.Timer(8, other.execute, ["rollback"]).start()
    assert php(f"{config} {CLOSE} return outcome();") == {}
    assert other.execute("select count(*) from jobs").fetchone() == (1,)


@pytest.mark.parametrize("why", ["six turns", "no tally"])
def test_a_job_is_not_dropped_by_the_lock_of_its_dead_attempt(php, worker, why):
    php(HOLDS_LOCK)
    php((SIX_TURNS if why == "six turns" else "mkdir(Record::tallyOf('1'));") + EXPIRE)
    worker()
    assert ledger(php) == "start end"


def test_a_job_that_was_seen_open_does_not_run_if_its_store_then_goes_away(php):
    assert php("""
        begun(popped())->endCode(true);
        $job = poppedAgain();
        DB::statement('alter table jobs rename to away');
        function usleep() { leaveRecord('gone'); }  // The earlier attempt ends between two looks.
        return EarlierAttempt::prevents($job, Reservation::of($job));""")


LISTED = """return array_map(
    fn ($job) => unserialize(json_decode($job)->data->command)->id,
    app('redis')->lrange('queues:default', 0, -1),
);"""


@pytest.mark.parametrize("is_handed", [False, True], ids=["alone", "a worker has it"])
def test_the_closer_deletes_a_job_that_was_given_back_meanwhile(php, on_redis, is_handed):
    php(f"{on_redis} begun(popped())->endCode(true); {LONG_AGO} leaveRecord();")
    assert php(rf"""{on_redis}
        $expire();
        $handed = {int(is_handed)} ? app('queue')->pop() : null;
        Event::listen(\Illuminate\Queue\Events\JobProcessing::class, function () use ($handed, $expire) {{
            $handed && Reservation::of($handed)->giveBack(0);
            $expire();  // The steps take over ten seconds, as when they wait for the database.
        }});
        {CLOSE} {LISTED}""") == ["next"]


@pytest.mark.parametrize("is_given_back", [True, False])
def test_a_waiting_worker_deletes_a_job_that_could_not_be_given_back(php, on_redis, is_given_back):
    assert (
        php(f"""{on_redis}
        $a = begun(popped());
        $a->endCode(true);
        $a->reservation->assumeExpired();
        $expire();
        $handed = app('queue')->pop();
        {int(is_given_back)} && Reservation::of($handed)->giveBack(0);
        $expire();
        $a->job->delete();
        {LISTED}""")
        == []
    )


@pytest.mark.parametrize("is_popped", [False, True])
def test_a_reservation_that_expires_while_the_delete_waits_leaves_no_copy(php, on_redis, is_popped):
    left = php(rf"""{on_redis}
        app('redis')->enableEvents();
        $a = begun(popped());
        $a->endCode(true);
        $expire();
        {int(is_popped)} && app('queue')->pop();
        Event::listen(\Illuminate\Redis\Events\CommandExecuted::class, fn () => $a->reservation->assumeExpired());
        $a->job->delete();
        return app('queue')->size();""")
    assert left == 0


@pytest.mark.parametrize("retry_after", [90, 600])
def test_the_closer_finds_a_listed_job_after_retry_after_was_raised(php, on_redis, retry_after):
    php(f"""{on_redis}
        begun(popped())->endCode(true);
        record()->attempt['began'] = (int) Clock::now() - 200;
        {LONG_AGO} leaveRecord(); $expire();""")
    config = f"config(['queue.connections.redis.retry_after' => {retry_after}]);"
    assert php(f"{on_redis} {config} {CLOSE} {LISTED}") == ["next"]


def close_and_die_after(php, sql, name="1.died"):
    with pytest.raises(AssertionError, match="dies here"):
        php(f"""
            DB::listen(function ($query) {{
                str_starts_with($query->sql, '{sql}') && (print 'dies here') && posix_kill(getmypid(), SIGKILL);
            }});
            Closer::closeAll(['{name}']);""")


def test_a_closer_that_dies_after_the_delete_leaves_the_steps_of_the_failure(php):
    php(r"""
        \Illuminate\Support\Facades\Bus::batch([new \App\Jobs\ScriptedJob('job', '', ['tries' => 1])])->dispatch();
        begun(app('queue')->pop());
        leaveRecord();""")
    close_and_die_after(php, 'select * from "job_batches"')
    counted = php(f"{CLOSE} return (int) DB::table('job_batches')->value('failed_jobs');")
    assert [counted, ledger(php)] == [1, "failed"]


def test_a_closer_that_dies_after_the_last_step_does_not_fail_the_job(php):
    php("begun(popped())->endCode(true); leaveRecord();")
    close_and_die_after(php, 'delete from "jobs"')
    assert php(f"{CLOSE} return outcome();") == {"store": "next waiting"}


def test_a_failure_is_recorded_however_many_closers_have_died_at_that(php):
    php("begun(popped('', ['tries' => 1])); leaveRecord();")
    for _ in range(5):
        close_and_die_after(php, 'select * from "failed_jobs"')
    assert set(php(f"{CLOSE} return outcome();")) == {"ledger", "failed"}


def test_an_attempt_that_ends_every_closer_holds_up_no_other(php):
    php("begun(popped('', ['tries' => 1])); leaveRecord();")
    close_and_die_after(php, 'select * from "failed_jobs"')
    php("begun(popped()); leaveRecord('2.died');")
    close_and_die_after(php, 'select * from "failed_jobs"', "1.died', '2.died")
    assert php("return outcome();")["store"] == "job delayed"


def test_a_job_that_has_deleted_itself_and_whose_steps_cannot_end_fails_on_its_own_queue(php):
    php("$a = begun(popped()); $a->job->delete(); $a->endCode(true); leaveRecord();")
    throws = r"Event::listen(\Illuminate\Queue\Events\JobProcessing::class, fn () => throw new \Exception());"
    for _ in range(3):
        php(throws + CLOSE)
    assert php("return DB::table('failed_jobs')->pluck('queue');") == ["default"]


# As after Laravel's timeout handler at a job's last try: failed, deleted and recorded, and then the worker is killed.
TIMES_OUT = r"""
    Event::listen(\Illuminate\Queue\Events\JobFailed::class, fn ($event) => app('queue.failer')
        ->log('redis', 'default', $event->job->getRawBody(), $event->exception));
    Protections::install();
    $a = begun(popped('', ['tries' => 1]));
    record()->attempt['began'] = (int) Clock::now() - 62;
    $a->timeOut(false);
    $a->job->fail(new \RuntimeException('It has timed out.'));
    leaveRecord();"""


def test_the_closer_leaves_a_failed_job_that_has_been_retried(php, on_redis):
    php(on_redis + TIMES_OUT.replace("- 62", "- 900"))
    retry = r"\Illuminate\Support\Facades\Artisan::call('queue:retry all');"
    assert php(f"{on_redis} {retry} {LISTED}") == ["job"]
    assert php(f"{on_redis} {CLOSE} {LISTED}") == ["job"]


def test_a_job_that_has_timed_out_and_failed_is_not_looked_for_in_the_backlog(php, on_redis):
    php(on_redis + TIMES_OUT)
    stats = php(f"""{on_redis}
        app('redis')->eval("for i = 1, 3000 do redis.call('rpush', KEYS[1], ARGV[1] .. i .. '}}') end", 1,
            'queues:default', '{{"data":"' . str_repeat('abcdefghijklmnopqrstuvwxyz0123456789', 20) . '","id":');
        app('redis')->client()->rawCommand('config', 'resetstat');
        {CLOSE}
        return app('redis')->info('commandstats');""")
    assert "cmdstat_lrange" not in stats


@pytest.mark.parametrize("deeds", ["", "delete"], ids=["plain", "deletes itself"])
def test_a_push_whose_answer_was_lost_is_not_made_again(php, on_redis, deeds):
    php(rf"""{on_redis}
        app('redis')->enableEvents();
        $job = popped('{deeds}');
        Event::listen(\Illuminate\Redis\Events\CommandExecuted::class, function ($event) {{
            if (str_contains(json_encode($event->parameters), 'pushed:')) {{  // Redis has carried it out.
                {LONG_AGO} leaveRecord();
                exit('null');
            }}
        }});
        work($job);""")
    assert php(on_redis + LISTED) == ["next"]
    assert php(f"{on_redis} {CLOSE} {LISTED}") == ["next"]


# SQLite answers HY000, as MySQL does to "Field doesn't have a default value".
BUGGY = r"""
    class Buggy extends \App\Jobs\ScriptedJob {
        public function handle(): void { parent::handle(); DB::select('select no_such_column from jobs'); }
    }"""


@pytest.mark.parametrize("deeds", ["", "delete"], ids=["plain", "deletes itself"])
def test_a_sync_job_with_a_wrong_statement_is_not_run_without_end(php, deeds):
    php(rf"""{BUGGY}
        $next = (new Buggy('next'))->onConnection('sync');
        app('queue')->push((new \App\Jobs\ScriptedJob('job'))->chain([$next]));
        $a = begun(app('queue')->pop());
        '{deeds}' && $a->job->delete();
        $a->endCode(true);
        leaveRecord();""")
    for _ in range(6):
        php(BUGGY + CLOSE)
    is_open = php("return is_file(Record::path('1.died'));")
    assert not is_open, f"{ledger(php).count('start')} runs, {ledger(php).count('failed')} calls of failed()"


def test_a_listener_with_a_wrong_statement_does_not_keep_an_attempt_open(php):
    php("$a = begun(popped()); record()->attempt['waits'] = 57; $a->endCode(true); leaveRecord();")
    wrong = r"""Event::listen(\Illuminate\Queue\Events\JobProcessing::class,
        fn () => DB::select('select no_such_column from jobs'));"""
    for _ in range(6):
        php(wrong + CLOSE)
    assert set(php("return outcome();")) == {"ledger", "failed"}


def test_the_failure_of_a_job_that_has_deleted_itself_outlasts_an_outage(php):
    php("$a = begun(popped()); $a->job->delete(); $a->endCode(true); leaveRecord();")
    throws = r"Event::listen(\Illuminate\Queue\Events\JobProcessing::class, fn () => throw new \Exception());"
    for _ in range(2):
        php(throws + CLOSE)
    away_once = r"""DB::beforeExecuting(function ($sql) {
        static $calls = 0;
        str_contains($sql, 'failed_jobs') && ! $calls++ && throw new \PDOException('SQLSTATE[HY000] [2002] refused');
    });"""
    php(throws + away_once + CLOSE)
    php(throws + CLOSE)
    assert php("return DB::table('failed_jobs')->count();") == 1
