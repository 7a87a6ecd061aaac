<?php

namespace Stoker\Guard;

// The worker's signal handlers and mask, which a job may change.
final class SignalState
{
    /** @var array<int, callable|int> */
    private $handlers = [];

    /** @var int[] */
    private $blocked = [];

    public function __construct()
    {
        // Laravel sets the alarm's handler anew for each job.
        foreach (array_diff(range(1, 31), [SIGKILL, SIGSTOP, SIGALRM]) as $signal) {
            $this->handlers[$signal] = pcntl_signal_get_handler($signal);
        }
        pcntl_sigprocmask(SIG_BLOCK, [SIGWINCH], $blocked);
        $this->blocked = array_diff($blocked, [SIGWINCH]);
    }

    // This also lets through a request to stop that was held back, and says whether the job can have taken one.
    public function restore(): bool
    {
        $wasChanged = false;
        pcntl_async_signals(true);
        foreach ($this->handlers as $signal => $handler) {
            if (pcntl_signal_get_handler($signal) !== $handler) {
                // PHP ignores PIPE from its start, and does not report that.
                pcntl_signal($signal, $signal === SIGPIPE && $handler === SIG_DFL ? SIG_IGN : $handler);
                [$this->handlers[$signal], $wasChanged] = [pcntl_signal_get_handler($signal), true];
            }
        }
        pcntl_sigprocmask(SIG_SETMASK, $this->blocked, $blocked);
        pcntl_signal_dispatch();

        return $wasChanged || ! in_array(SIGWINCH, $blocked, true);
    }
}
