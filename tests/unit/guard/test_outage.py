"""Which calls wait for a store. An exception stands in for a store that is away."""

import pytest

ENDED = "begun(popped())->endCode(true);"
OWN_STORE_AWAY = "DB::statement('drop table cache');"


@pytest.mark.parametrize(
    ("before", "error", "states", "is_thrown"),
    [
        ("", "gone", [None], True),
        ("begun(popped());", "gone", ["job"], True),
        (ENDED, "SQLSTATE[23000]", ["finishing"], True),
        (ENDED, "gone", ["finishing", "waiting"], True),
        (ENDED + OWN_STORE_AWAY, "gone", ["finishing", "waiting", "waiting"], False),
    ],
    ids=["between jobs", "in the job", "no outage", "a store that the worker can do without", "the worker's store"],
)
def test_a_call_of_the_app_waits_only_after_the_job_and_while_the_worker_must(php, before, error, states, is_thrown):
    assert php(f"""
        {before}
        $call = function () use (&$states) {{
            $states[] = written()['state'] ?? null;
            count($states) < 3 && throw new \\PDOException('{error}');
        }};
        $error = thrown(fn () => Outage::outlast($call, [Databases::class, 'isOutage']));
        return [$states, (bool) $error, written()['state'] ?? null];""") == [states, is_thrown, states[0]]


def test_the_delete_of_a_job_waits_with_the_job_held_and_the_alarm_off(php):
    assert php("""
        $job = popped();
        pcntl_alarm(900);
        Event::listen(\\Illuminate\\Database\\Events\\TransactionBeginning::class, function () use (&$tries) {
            pcntl_alarm($alarm = pcntl_alarm(0));
            $tries[] = ['alarm' => $alarm > 0, 'held' => DB::table('jobs')->value('reserved_at') > time()];
            count($tries) < 3 && throw new \\PDOException('gone');
        });
        work($job);
        return [$tries, pcntl_alarm(0) > 0, outcome()];""") == [
        [{"alarm": True, "held": False}, *[{"alarm": False, "held": True}] * 2],
        True,
        {"store": "next waiting", "ledger": "start end"},
    ]
