"""What the closer does with the record of a dead worker. One process leaves the record, and another closes it."""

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
    "and a closer has died of it": (
        "",
        RETURNED + closings(1),
        "died",
        failed(r"App\Jobs\ScriptedJob ran, but what follows it did not end"),
    ),
    "and three closers have": ("", RETURNED + closings(3), "died", {"store": "job reserved"}),
    "a wait for a store is no try": ("", f"{RETURNED} {closings(1)} $a->showWait(0);", "died", FINISHED),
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
    "and a closer has died of it": ("failed", True),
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
