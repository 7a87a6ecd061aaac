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


def test_a_watch_asks_for_itself_while_another_hangs_in_the_query(php):
    found = php(f"""{WATCH} $a = $watch('a');
        $a->look(0);
        $add([]);
        flock($held = fopen(glob(Record::path('*.look'))[0], 'r'), LOCK_EX);
        for ($looks = 0; $looks < 400 && ($next = $a->look(0)) !== Watch::READY; $looks++) {{
            Watch::nap($next, null);
        }}
        return [$next === Watch::READY, $asked];""")
    assert found == [True, 2]


# A worker's Pickup, which is told to stop at the given state that it enters.
PICKUP = """
file_put_contents('records/limits', '1 1 on 1');
putenv('QUEUE_WORKERS_LIMITS=records/limits');
defined('STDERR') || define('STDERR', fopen('php://stderr', 'w'));
$pickup = function (int $states = 1) {
    $enter = function () use (&$states) {
        return --$states <= 0;
    };
    $worker = app('queue.worker')->setName('default');
    return new Pickup($worker, 'database', 'a', new \\Illuminate\\Queue\\WorkerOptions(), record(), $enter);
};
"""


@pytest.mark.parametrize(("name", "expected"), [("default", [False, "driver"]), ("another", [True, ""])])
def test_a_worker_polls_if_the_app_has_its_own_way_to_pop(php, name, expected):
    found = php(f"""{PICKUP} app('queue.worker')::popUsing('{name}', 'is_null');
        return [$pickup()->waits(3), record()->fields['unwatched']];""")
    assert found == expected


def test_a_failure_is_forgotten_once_another_worker_watches(php):
    found = php(f"""{PICKUP} $waiting = $pickup(4);
        DB::statement('alter table jobs rename to away');
        $waiting->waits(3);
        $before = record()->fields['unwatched'];
        $leader = new Lead(basename(glob(Record::path('*.lead'))[0], '.lead'));
        $leader->take();
        Objects::set($waiting, 'nextTry', 0.0);
        Objects::set($waiting, 'enter', function () use ($leader) {{
            static $states = 0;
            return ! $leader->take() || ++$states > 1;
        }});
        $waiting->waits(3);
        return [$before, record()->fields['unwatched']];""")
    assert found == ["store", ""]


def test_after_a_long_wait_no_connection_is_used_that_its_store_may_have_closed(php):
    found = php(f"""{PICKUP}
        eval('namespace Predis; class Client {{ public $n = 0; function disconnect() {{ $this->n++; }} }}');
        $predis = new \\Predis\\Client();
        Objects::set(app('redis'), 'connections', [new \\Illuminate\\Redis\\Connections\\PredisConnection($predis)]);
        DB::statement('alter table jobs rename to away');
        $waiting = $pickup();
        Objects::set($waiting, 'enter', function () {{
            static $states = 0;
            $states++ || usleep(4200000);
        }});
        return [$waiting->waits(3), record()->fields['unwatched'], $predis->n];""")
    assert found == [True, "", 1]


# Has that worker leave, and starts its lookout.
LOOKOUT = """
putenv('QUEUE_WORKERS_LAUNCHER=' . getmypid());
putenv('SUPERVISOR_PROCESS_NAME=shop-worker_00');
putenv('QUEUE_WORKERS_PATH=' . getcwd() . '/current');
symlink('.', 'current');
$waiting = $pickup();
Objects::set($waiting, 'idleSince', -INF);
$waiting->waits(3);
$guard = dirname((new \\ReflectionClass(Lookout::class))->getFileName());
$process = proc_open([PHP_BINARY, "$guard/at_zero.php"], [], $pipes);
$pid = proc_get_status($process)['pid'];
// Whether it is still there after some more looks. A signal cuts each of its sleeps short.
$stays = function (int $looks = 3, int $signal = 0) use ($process, $pid) {
    for ($seen = []; count($seen) < $looks && proc_get_status($process)['running']; usleep(10000)) {
        posix_kill($pid, $signal);
        $record = Record::read(Record::path("$pid"));
        ($record['state'] ?? '') === 'sleeping' && $seen["$record[since]"] = true;
    }
    return count($seen) === $looks;
};
register_shutdown_function('proc_terminate', $process);
"""


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        ("touch('storage/other')", True),
        ("rename(tempnam('.', ''), '.env')", False),
        ("rename(tempnam('.', ''), 'config/queue.php')", False),
        ("rename(tempnam('.', ''), 'config/database.php')", False),
        ("mkdir('next'); touch('next/artisan'); unlink('current'); symlink('next', 'current')", False),
    ],
)
def test_a_lookout_ends_when_jobs_may_go_elsewhere(php, change, stays):
    assert php(f"{PICKUP} {LOOKOUT} $before = $stays(1); {change}; return [$before, $stays()];") == [True, stays]


def test_a_lookout_is_paused_and_resumed_as_a_worker_is(php):
    found = php(f"""{WATCH} {PICKUP} {LOOKOUT} $stays(1);
        $stays(2, SIGUSR2);  // so a look that had begun is over
        $add([]);
        array_map('unlink', glob(Record::path('*.look')));
        $paused = $stays(3, SIGUSR2);
        posix_kill($pid, SIGCONT);
        return [$paused, $stays(5)];""")
    assert found == [True, False]
