<?php

namespace Laravel\Horizon\Console;

use Illuminate\Queue\Console\WorkCommand as QueueWorkCommand;

/** Stand-in. Laravel's own worker under Horizon's name for it. */
class WorkCommand extends QueueWorkCommand
{
    public function __construct()
    {
        $this->signature = str_replace('queue:work', 'horizon:work', $this->signature).' {--supervisor=}';

        parent::__construct(app('queue.worker'), app('cache.store'));
    }
}
