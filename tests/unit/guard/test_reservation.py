"""An attempt's claim on its job, on the database driver, and how a worker treats an earlier attempt's."""

import pytest


def test_a_reservation_must_outlast_the_timeout_by_the_margin(php):
    code = "return array_map([Reservation::of(popped()), 'endsTooSoon'], [85, 86, 0]);"  # retry_after is 90
    assert php(code) == [False, True, True]


@pytest.mark.parametrize(
    ("margin", "timeout", "is_extended", "is_named"),
    [(30, 60, False, False), (30, 61, True, True), (1, 89, True, False)],
)
def test_the_margin_is_the_users_but_outlasts_a_kill(php, margin, timeout, is_extended, is_named):
    assert php(f"""
        putenv('QUEUE_WORKERS_MARGIN={margin}');
        $reservation = Reservation::of(popped());
        return [$reservation->endsTooSoon({timeout}), ! $reservation->leavesMargin({timeout})];
    """) == [is_extended, is_named]


def test_a_held_job_goes_to_no_other_worker(php):
    assert php("""
        Reservation::of(popped())->hold(900);
        $popIn = function ($seconds) {
            \\Illuminate\\Support\\Carbon::setTestNow('@' . (time() + $seconds));
            return (bool) app('queue')->pop();
        };
        return [$popIn(780), $popIn(1200)];""") == [False, True]


def test_an_expired_attempt_does_not_release_a_job_that_another_worker_has(php):
    assert php("""
        $attempt = begun(popped());
        $attempt->reservation->assumeExpired();
        poppedAgain();
        $attempt->job->release();
        return outcome();""") == {"store": "job reserved"}


def test_a_record_claims_only_its_own_job_and_attempt(php):
    assert php("""
        begun(popped());
        $claims = fn ($any, $other = []) => (bool) Reservation::claim($other + record()->attempt, $any);
        $first = [$claims(false), $claims(true, ['uuid' => 'another job with that id'])];
        poppedAgain();
        return [...$first, $claims(false), $claims(true)];""") == [True, False, False, True]


LONG_AGO = "record()->write(State::WAITING, 70, Clock::now() - 900); leaveRecord();"
# What became of the earlier attempt, and how often in ten the job is given back.
EARLIER = {
    "still runs": ("", 10),
    "has just died": ("record()->write(State::IN_JOB, 60, Clock::now() - 61); leaveRecord('1.killed');", 6),
    "died in a long outage": (f"$attempt->endCode(false); {LONG_AGO}", 6),
    "had returned": (f"$attempt->endCode(true); {LONG_AGO}", 10),
    "was failing": (f"$attempt->endCode(false); $attempt->failure->expectBecause('It threw'); {LONG_AGO}", 10),
    "has released it": ("$attempt->noteDone(Attempt::RELEASE);", 0),
    "is of another job": ("record()->attempt['uuid'] = 'another'; $attempt->resume();", 0),
}


@pytest.mark.parametrize(("earlier", "times"), EARLIER.values(), ids=EARLIER)
def test_a_job_is_given_back_while_its_earlier_attempt_is_open(php, earlier, times):
    assert php(f"""
        $attempt = begun(popped(), 900);
        {earlier}
        for ($times = 0; $times < 10 && EarlierAttempt::prevents($job = poppedAgain(), Reservation::of($job));) {{
            $times++;
        }}
        return [$times, (int) DB::table('jobs')->value('attempts')];
    """) == [times, 1 if times == 10 else 2]


def test_a_job_that_cannot_be_given_back_does_not_run_either(php):
    assert php(f"""
        begun(popped())->endCode(true);
        {LONG_AGO}
        $job = poppedAgain();
        DB::statement('pragma query_only = 1');
        return EarlierAttempt::prevents($job, Reservation::of($job));""")


def test_a_job_that_its_earlier_attempt_has_deleted_since_the_pop_does_not_run(php):
    assert php("""
        [$earlier, $job] = [popped(), poppedAgain()];
        $earlier->delete();
        return EarlierAttempt::prevents($job, Reservation::of($job));""")
