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


@pytest.mark.parametrize(
    ("earlier", "is_prevented"),
    [
        ("", True),
        ("record()->write(State::IN_JOB, 60, Clock::now() - 61); leaveRecord('1.killed');", True),
        ("record()->write(State::IN_JOB, 60, Clock::now() - 900); leaveRecord();", False),
        ("record()->done = ' code'; record()->write(State::FINISHING, 60, Clock::now() - 900); leaveRecord();", True),
        ("$attempt->noteDone(Attempt::RELEASE);", False),
        ("record()->attempt['uuid'] = 'another'; $attempt->resume();", False),
    ],
    ids=["still runs", "has just died", "was never closed", "had returned", "has released it", "is of another job"],
)
def test_a_job_is_given_back_while_its_earlier_attempt_is_open(php, earlier, is_prevented):
    assert php(f"""
        $attempt = begun(popped(), 900);
        {earlier}
        $job = poppedAgain();
        return [EarlierAttempt::prevents($job, Reservation::of($job)), (int) DB::table('jobs')->value('attempts')];
    """) == [is_prevented, 1 if is_prevented else 2]


def test_a_job_that_its_earlier_attempt_has_deleted_since_the_pop_does_not_run(php):
    assert php("""
        [$earlier, $job] = [popped(), poppedAgain()];
        $earlier->delete();
        return EarlierAttempt::prevents($job, Reservation::of($job));""")
