<?php

namespace Laravel\Horizon\Console;

use Illuminate\Console\Command;
use Laravel\Horizon\MasterSupervisor;

/** Stand-in. Like Horizon's, it is content with a master on any host, with or without workers. */
class StatusCommand extends Command
{
    protected $signature = 'horizon:status';

    protected $description = 'Say whether a master runs (a stand-in for Horizon)';

    public function handle(): int
    {
        $running = (bool) MasterSupervisor::alive();
        $this->line($running ? 'Horizon is running.' : 'Horizon is inactive.');

        return $running ? 0 : 1;
    }
}
