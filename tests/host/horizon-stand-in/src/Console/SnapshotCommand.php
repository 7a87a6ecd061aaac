<?php

namespace Laravel\Horizon\Console;

use Illuminate\Console\Command;

/** Stand-in. There are no metrics to store. */
class SnapshotCommand extends Command
{
    protected $signature = 'horizon:snapshot';

    protected $description = 'Pretend to store queue metrics (a stand-in for Horizon)';

    public function handle(): int
    {
        $this->info('Metrics snapshot stored successfully.');

        return 0;
    }
}
