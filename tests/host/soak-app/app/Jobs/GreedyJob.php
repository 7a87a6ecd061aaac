<?php

namespace App\Jobs;

class GreedyJob extends DyingJob
{
    protected function endWorker(): void
    {
        // Debian's command line has no limit.
        ini_set('memory_limit', (string) (memory_get_usage(true) + (16 << 20)));

        for ($rows = []; true;) {
            $rows[] = str_repeat('x', 1000);
        }
    }
}
