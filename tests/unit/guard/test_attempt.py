"""An attempt's record always says what is left to do, and its end leaves one outcome."""

import pytest

GAVE_UP = {"ledger": "start failed end", "failed": "Job job has given up"}


@pytest.mark.parametrize(
    ("deeds", "done"),
    [("", " code chain"), ("throw", " release"), ("release", " release"), ("delete throw", " delete")],
)
def test_the_record_has_the_steps_that_are_done(php, deeds, done):
    assert php(f"work(popped('{deeds}')); return [written()['state'], written()['done']];") == ["finishing", done]


@pytest.mark.parametrize(
    ("deeds", "outcome"),
    [
        ("begin write", {"store": "next waiting", "ledger": "start end"}),
        ("begin release", {"store": "job waiting", "ledger": "start end"}),
        ("begin release rollBack", {"store": "job waiting", "ledger": "start end"}),
        ("begin delete", {"store": "next waiting", "ledger": "start end"}),
        ("begin delete throw", {"store": "job reserved", "ledger": "start"}),
        ("fail", GAVE_UP),
        ("begin fail", GAVE_UP),
        ("begin fail rollBack", GAVE_UP),
    ],
)
def test_the_end_does_again_what_a_rollback_has_undone(php, deeds, outcome):
    assert php(f"""
        Event::listen(\\Illuminate\\Queue\\Events\\JobFailed::class, fn ($event) => app('queue.failer')
            ->log('database', 'default', $event->job->getRawBody(), $event->exception));  // as queue:work does
        work(popped('{deeds}'))->end();
        return [outcome(), DB::table('cache')->count(), Attempt::current(), record()->done];
    """) == [outcome, 0, None, ""]


def test_a_failure_is_recorded_once_though_a_listener_throws_before_laravel_records_it(php):
    assert (
        php("""
        Event::listen(\\Illuminate\\Queue\\Events\\JobFailed::class, fn () => throw new \\Exception());
        $attempt = work(popped('fail'));
        $failure = record()->notes['failure'];
        $attempt->end();
        $first = outcome();
        Failure::record($failure);
        return [$first, outcome()];""")
        == [GAVE_UP | {"ledger": "start failed"}] * 2
    )


def test_a_step_is_done_once_unless_it_throws(php):
    assert php("""
        $attempt = begun(popped());
        $try = fn ($text) => thrown(fn () => $attempt->once(Attempt::BATCH, fn () => throw new \\Exception($text)));
        $first = $try('ran');
        $attempt->once(Attempt::BATCH, fn () => null);
        return [$first, written()['done'], $try('ran again')];""") == ["ran", " batch", None]


def test_code_that_returned_inside_a_transaction_of_the_app_is_not_done(php):
    assert php("""
        $attempt = begun(popped());
        DB::beginTransaction();
        $attempt->enterHandler();
        $attempt->endCode(true);
        return [written()['done'], DB::transactionLevel()];""") == ["", 1]


@pytest.mark.parametrize(("before", "counts", "done"), [("", True, " timeout"), ("$a->endCode(true);", False, " code")])
def test_a_timeout_counts_only_in_the_jobs_code_and_ends_its_transaction(php, before, counts, done):
    assert php(f"""
        $a = begun(popped());
        {before}
        DB::beginTransaction();
        return [$a->timeOut(false), written()['state'], written()['done'], DB::transactionLevel()];
    """) == [counts, "timed-out", done, 0]


@pytest.mark.parametrize(("timeout", "limit"), [(1, 75), (0, 0)])
def test_the_steps_after_the_code_get_time_of_their_own(php, timeout, limit):
    code = f"pcntl_signal(SIGALRM, SIG_IGN); begun(popped(), {timeout})->endCode(true); return written()['limit'];"
    assert php(code) == limit


def test_a_jobs_fork_has_no_attempt(php):
    assert php("""
        begun(popped());
        pcntl_fork() || exit(Attempt::current() ? 1 : 0);
        pcntl_wait($status);
        return [(bool) Attempt::current(), pcntl_wexitstatus($status)];""") == [True, 0]
