<?php

namespace App\Jobs;

use App\Support\Signals;

/** Changes how its process takes signals, and does not change it back. */
class SignalJob extends SoakJob
{
    protected function perform(): void
    {
        Signals::change(crc32($this->id));

        // A signal that the job itself handles may wake it.
        $until = microtime(true) + $this->seconds;
        while (microtime(true) < $until) {
            usleep(50_000);
        }

        $this->writeRow($this->id);
    }
}
