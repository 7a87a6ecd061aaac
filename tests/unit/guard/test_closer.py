"""What the closer does with the record of a dead worker. One process leaves the record, and another closes it."""

import contextlib
import time

import pytest

from plugins.module_utils.model.attempt import parse_attempt

RETRIED = {"store": "job delayed"}
FINISHED = {"store": "next waiting"}
RETURNED = "$a->endCode(true);"
EXPECTS_FAILURE = "record()->note(['failure' => ['database', 'default', $a->job->getRawBody(), 'It threw']]);"


def failed(why):
    return {"ledger": "failed", "failed": why}


def closings(count):
    return f"record()->attempt['closings'] = {count}; $a->resume();"


NO_TRIES = failed(r"App\Jobs\ScriptedJob has been attempted too many times or run too long")
# The job's properties, how far its worker got, how it ended, and the outcome. The ledger never has a start.
CASES = {
    "a death uses a try": ("", "", "died", RETRIED),
    "the last try": ("'tries' => 1", "", "died", NO_TRIES),
    "a death is no timeout": ("'failOnTimeout' => true, 'maxExceptions' => 1", "", "died", RETRIED),
    "a timeout uses a try": ("", "", "killed", RETRIED),
    "failOnTimeout": ("'failOnTimeout' => true", "", "killed", NO_TRIES),
    "maxExceptions": ("'maxExceptions' => 1", "", "killed", NO_TRIES),
    "a timeout that Laravel has counted": ("'maxExceptions' => 1", "$a->timeOut(false);", "killed", RETRIED),
    "Laravel's handler got no further": ("'failOnTimeout' => true", "$a->timeOut(false);", "died", NO_TRIES),
    "it threw as it failed the job": (
        "",
        "$a->timeOut(false); $a->job->markAsFailed(); $a->leavesFailure();",
        "died",
        failed(r"App\Jobs\ScriptedJob has timed out"),
    ),
    "the code had returned": ("", RETURNED, "died", FINISHED),
    "and another worker has the job": ("", f"{RETURNED} poppedAgain();", "died", FINISHED),
    "and the chain had gone on": ("", f"{RETURNED} $a->noteDone(Attempt::CHAIN);", "died", {}),
    "and a closer has died": ("", RETURNED + closings(1), "died", FINISHED),
    "and two closers have": (
        "",
        RETURNED + closings(2),
        "died",
        failed(r"App\Jobs\ScriptedJob ran, but what follows it did not end"),
    ),
    "and three closers have": (
        "",
        RETURNED + closings(3),
        "died",
        {"failed": r"App\Jobs\ScriptedJob ran, but what follows it did not end"},
    ),
    "a wait for a store is no try": ("", f"{RETURNED} {closings(2)} $a->showWait(0);", "died", FINISHED),
    "it had asked to be deleted": ("", "$a->noteDone(Attempt::DELETE);", "died", {}),
    "it had been released": ("", "$a->job->release();", "died", {"store": "job waiting"}),
    "it was failing": ("", EXPECTS_FAILURE, "died", failed("It threw")),
    "and a worker has been handed it": ("", f"{EXPECTS_FAILURE} poppedAgain();", "died", failed("It threw")),
    "it was deleted as failed": ("", f"{EXPECTS_FAILURE} $a->job->delete();", "died", failed("It threw")),
    "and the app had been told": (
        "",
        f"{EXPECTS_FAILURE} $a->job->delete(); $a->noteDone(Attempt::FAILED);",
        "died",
        {"failed": "It threw"},
    ),
    "and so had the failed jobs, but not the queue": (
        "",
        "$a->noteDone(Attempt::RECORDED);",
        "died",
        {},
    ),
    "an unknown driver": ("", "record()->attempt['known'] = false; $a->resume();", "died", {"store": "job reserved"}),
}


def close(php, name="1.died", before=""):
    """The number of errors, whether the record is left, and the outcome."""
    return php(f"{before} return [count(Closer::closeAll(['{name}'])), is_file(Record::path('{name}')), outcome()];")


@pytest.mark.parametrize(("properties", "steps", "death", "outcome"), CASES.values(), ids=CASES)
def test_the_outcome(php, properties, steps, death, outcome):
    php(f"$a = begun(popped('', [{properties}])); {steps} leaveRecord('1.{death}');")
    assert close(php, f"1.{death}") == [0, False, outcome]


def test_the_record_stays_until_the_attempt_is_closed(php):
    php("begun(popped()); leaveRecord();")
    away = "config(['queue.connections.database.table' => 'away']);"
    assert close(php, before=away) == [1, True, {"store": "job reserved"}]
    assert close(php) == [0, False, RETRIED]


LOGS_FAILURES = r"""
    Event::listen(\Illuminate\Queue\Events\JobFailed::class, fn ($event) => app('queue.failer')
        ->log('database', 'default', $event->job->getRawBody(), $event->exception));  // as queue:work does
    Protections::install();"""


def test_a_failure_that_the_death_has_rolled_back_is_made_again(php):
    php(rf"""{LOGS_FAILURES}
        $a = begun(popped());
        DB::beginTransaction();
        $a->job->fail(new \Exception('It gave up'));
        leaveRecord();""")
    assert close(php) == [0, False, failed("It gave up")]


@pytest.mark.parametrize("failer", ["database-uuids", "database"])
def test_the_steps_of_a_failure_that_a_timeout_handler_could_not_take_are_taken(php, failer):
    config = f"config(['queue.failed.driver' => '{failer}', 'queue.failed.table' => 'failures']);"
    php("DB::statement('create table failures (id, uuid, connection, queue, payload, exception, failed_at)');")
    php(rf"""{config} {LOGS_FAILURES}
        $a = begun(popped());
        $a->timeOut(false);
        app()->bind(\Illuminate\Queue\CallQueuedHandler::class, fn () => throw new \Error('Class not found'));
        thrown(fn () => $a->job->fail(new \Exception('It timed out')));
        $a->leavesFailure();
        leaveRecord();""")
    assert close(php, before=config) == [0, False, failed("It timed out")]


def listening(event, does):
    return f"Event::listen('Illuminate\\{event}', fn () => {does});"


THROWS = "throw new \\Exception('No such tenant')"
CRASHES = "posix_kill(getmypid(), SIGKILL)"


@pytest.mark.parametrize(
    ("properties", "listener", "outcome"),
    [
        ("'tries' => 1", listening("Queue\\Events\\JobProcessing", THROWS), NO_TRIES),
        ("'tries' => 1", listening("Queue\\Events\\JobProcessing", "sleep(6)"), NO_TRIES),
        ("'tries' => 1", listening("Queue\\Events\\JobProcessing", CRASHES), {"failed": NO_TRIES["failed"]}),
        ("'maxExceptions' => 2", listening("Cache\\Events\\CacheMissed", THROWS), RETRIED),
    ],
    ids=["throws", "is slow", "crashes", "the cache throws"],
)
def test_an_attempt_is_closed_whatever_the_apps_listeners_do(php, properties, listener, outcome):
    php(f"begun(popped('', [{properties}]), 4); leaveRecord('1.killed');")
    for _ in range(3):
        with contextlib.suppress(AssertionError):  # a closer that has crashed
            close(php, "1.killed", listener)
    assert close(php, "1.killed") == [0, False, outcome]


def test_only_the_locks_that_the_attempt_still_owns_are_freed(php):
    php("""
        $attempt = begun(popped());
        foreach (['own' => 'me', 'taken since' => 'another'] as $name => $owner) {
            ($lock = cache()->lock($name, 900, $owner))->get();
            $attempt->takesLock(strlen($name), [Objects::get($lock, 'name'), 'me']);
        }
        leaveRecord();""")
    assert php("Closer::closeAll(['1.died']); return DB::table('cache_locks')->pluck('owner');") == ["another"]


ENDINGS = {
    "a death uses a try": ("died", False),
    "the last try": ("died", True),
    "a timeout uses a try": ("timed-out", False),
    "failOnTimeout": ("timed-out", True),
    "the code had returned": ("succeeded", False),
    "and two closers have": ("failed", True),
    "it had been released": ("released", False),
    "it was deleted as failed": ("failed", True),
    "an unknown driver": ("died", False),
}


@pytest.mark.parametrize("case", ENDINGS)
def test_the_history_gets_one_outcome(php, case):
    properties, steps, death, _ = CASES[case]
    php(f"$a = begun(popped('', [{properties}])); {steps} leaveRecord('1.{death}');")
    spool = php(f"Closer::closeAll(['1.{death}']); return file_get_contents(Record::path('attempts'));")
    found = parse_attempt(spool.encode(), time.time())
    assert (found["outcome"], found["given_up"], found["job"]) == (*ENDINGS[case], "App\\Jobs\\ScriptedJob")
