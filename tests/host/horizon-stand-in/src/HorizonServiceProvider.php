<?php

namespace Laravel\Horizon;

use Illuminate\Support\ServiceProvider;

/** Stand-in. */
class HorizonServiceProvider extends ServiceProvider
{
    public function register(): void
    {
        $name = config('horizon.use', 'default');

        if ($node = config("database.redis.clusters.$name.0")) {
            config(["database.redis.$name" => $node]);
        }
    }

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
