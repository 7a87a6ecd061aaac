<?php

namespace Laravel\Horizon\Console;

use Illuminate\Console\Command;
use Laravel\Horizon\MasterSupervisor;

/** Stand-in. Like Horizon's, it matches hosts by prefix and exits 0 whatever happened. */
class TerminateCommand extends Command
{
    protected $signature = 'horizon:terminate {--wait}';

    protected $description = 'Send TERM to the masters of this host (a stand-in for Horizon)';

    public function handle(): int
    {
        foreach (MasterSupervisor::alive() as $name => $pid) {
            if (str_starts_with($name, MasterSupervisor::basename()) && ! posix_kill($pid, SIGTERM)) {
                $this->error("Failed to kill process: $pid");
            }
        }

        cache()->forever('illuminate:queue:restart', time());

        return 0;
    }
}
