<?php

namespace App\Console\Commands;

use App\Support\Kinds;
use Illuminate\Console\Command;

class SoakDispatch extends Command
{
    protected $signature = 'soak:dispatch {queue} {kind}';

    protected $description = 'Dispatch one job of half a second, and print its id';

    public function handle(): int
    {
        $this->line(Kinds::dispatch($this->argument('queue'), $this->argument('kind'), 0.5));

        return 0;
    }
}
