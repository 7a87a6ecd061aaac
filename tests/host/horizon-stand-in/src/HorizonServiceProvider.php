<?php

namespace Laravel\Horizon;

use Illuminate\Support\ServiceProvider;

/** Stand-in. */
class HorizonServiceProvider extends ServiceProvider
{
    public function boot(): void
    {
        $this->commands([
            Console\HorizonCommand::class,
            Console\SnapshotCommand::class,
            Console\StatusCommand::class,
            Console\TerminateCommand::class,
            Console\WorkCommand::class,
        ]);
    }
}
