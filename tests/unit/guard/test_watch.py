"""Watching a table, and leading. Redis, and the worker's loop, are in the scenario `pickup`."""

import pytest

WATCH = """
$asked = 0;
$watch = function (string $queue) use (&$asked) {
    return Watch::of(Watches::describe(app('queue')->connection(), [$queue]), function () use (&$asked) {
        $asked++;
        return DB::getPdo();
    });
};
$add = function (array $row) {
    $usual = ['queue' => 'a', 'payload' => '{}', 'attempts' => 0, 'available_at' => time(), 'created_at' => 0];
    DB::table('jobs')->insert($row + $usual);
};
$postpone = function () {
    $file = glob(Record::path('*.look'))[0];
    file_put_contents($file, json_encode(['next' => Clock::now() + 3.9] + json_decode(file_get_contents($file), true)));
};
"""


@pytest.mark.parametrize(
    ("row", "is_ready"),
    [
        ("[]", True),
        ("['queue' => 'b']", False),
        ("['available_at' => time() + 600]", False),
        ("['reserved_at' => time()]", False),
        ("['reserved_at' => time() - 90]", True),
    ],
)
def test_a_job_is_ready_exactly_if_laravel_pops_it_and_neither_look_takes_it(php, row, is_ready):
    found = php(f"""{WATCH} $add({row});
        $inWorker = $watch('a')->look(0) === Watch::READY;
        array_map('unlink', glob(Record::path('*.look')));
        $atZero = Watch::of(Watches::describe(app('queue')->connection(), ['a']))->look(0) === Watch::READY;
        return [$inWorker, $atZero, app('queue')->pop('a') !== null];""")
    assert found == [is_ready] * 3


def test_one_query_answers_for_all_of_an_apps_queues_but_not_for_a_later_wait(php):
    found = php(f"""{WATCH} [$a, $b] = [$watch('a'), $watch("b'?")];
        $b->look(0);
        $add(['queue' => "b'?"]);
        while ($asked < 2) {{
            Watch::nap($a->look(0), null);
        }}
        $postpone();
        return [$b->look(0) === Watch::READY, $b->look(Clock::now() + 1) === Watch::READY, $asked, $a->pollEvery()];""")
    assert found == [True, False, 2, 6]


def test_one_worker_leads_and_rings_for_the_next(php):
    found = php("""[$first, $second] = [new Lead('x'), new Lead('x')];
        $before = [$first->take(), $second->take(), $second->hasRung()];
        $first->pass();
        return [$before, [$second->hasRung(), $second->take(), $first->take()]];""")
    assert found == [[True, False, False], [True, True, False]]


def test_nobody_counts_on_a_leader_that_hangs_or_on_files_that_are_gone(php):
    found = php("""[$first, $second] = [new Lead('x'), new Lead('x')];
        $first->take();
        $before = [$second->isSilent(), $second->isDeleted()];
        file_put_contents(Record::path('x.lead'), Clock::now() - 7);
        unlink(Record::path('x.bell'));
        return [$before, [$second->isSilent(), $second->isDeleted()]];""")
    assert found == [[False, False], [True, True]]


@pytest.mark.parametrize(
    ("config", "obstacle"),
    [
        ("'driver' => 'database', 'connection' => null", None),
        ("'driver' => 'database', 'connection' => 'sqlite'", None),
        ("'driver' => 'database', 'connection' => 'mysql'", "transactions"),
        ("'driver' => 'redis', 'block_for' => null, 'after_commit' => false", "transactions"),
        ("'driver' => 'redis', 'block_for' => null, 'after_commit' => true", None),
        ("'driver' => 'redis', 'block_for' => 5, 'after_commit' => true", "block_for"),
        ("'driver' => 'sqs', 'after_commit' => true", "driver"),
    ],
)
def test_auto_is_off_where_a_job_could_start_before_its_commit(php, config, obstacle):
    assert php(f"return stoker_pickup_obstacle([{config}]);") == obstacle
