<?php

namespace Stoker\Guard;

use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Support\Collection;

// The schedule as schedule:run gets it from a Tick, which has decided what is due.
final class DueTasks extends Schedule
{
    /** @var object[] */
    public $due = [];

    /** @param mixed $app */
    public function dueEvents($app): Collection
    {
        return new Collection($this->due);
    }
}
