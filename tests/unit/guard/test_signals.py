"""What a job changes of the worker's signals is put back."""

import pytest


@pytest.mark.parametrize(
    ("job", "may_have_taken_a_stop"),
    [
        ("", False),
        ("pcntl_async_signals(false);", False),
        ("pcntl_sigprocmask(SIG_BLOCK, [SIGTERM]);", False),
        ("pcntl_sigprocmask(SIG_UNBLOCK, [SIGWINCH]);", True),
        ("pcntl_signal(SIGTERM, SIG_IGN);", True),
        ("pcntl_signal(SIGPIPE, fn () => exit(1));", True),
    ],
)
def test_the_worker_hears_its_signals_again(php, job, may_have_taken_a_stop):
    assert php(f"""
        pcntl_async_signals(true);
        pcntl_signal(SIGTERM, function () use (&$heard) {{ $heard = true; }});
        $signals = new SignalState();
        {job}
        $answer = $signals->restore();
        posix_kill(getmypid(), SIGPIPE);
        posix_kill(getmypid(), SIGTERM);
        return [$answer, $heard];""") == [may_have_taken_a_stop, True]


def test_a_stop_is_held_back_until_the_job_is_over(php):
    assert php("""
        pcntl_async_signals(true);
        pcntl_signal(SIGWINCH, function () use (&$heard) { $heard = true; });
        $signals = new SignalState();
        posix_kill(getmypid(), SIGWINCH);
        $inJob = $heard;
        $signals->restore();
        return [$inJob, $heard];""") == [None, True]
