<?php

namespace App\Support;

/** The ways in which a job changes its worker's signals. An instance is the handler that it sets. */
class Signals
{
    public function __invoke(): void
    {
    }

    public static function change(int $choice): void
    {
        $signals = [SIGALRM, SIGTERM, SIGWINCH];

        match ($choice % 3) {
            0 => pcntl_async_signals(false),
            1 => pcntl_sigprocmask(SIG_BLOCK, [SIGUSR2, ...$signals]),
            2 => array_map(fn (int $signal): bool => pcntl_signal($signal, new self()), $signals),
        };
    }

    public static function areChanged(): bool
    {
        preg_match('/^SigBlk:\s*\w*(\w{8})$/m', file_get_contents('/proc/self/status'), $blocked);

        return ! pcntl_async_signals()
            || hexdec($blocked[1]) >> (SIGALRM - 1) & 1
            || pcntl_signal_get_handler(SIGTERM) instanceof self
            || pcntl_signal_get_handler(SIGWINCH) instanceof self;
    }
}
