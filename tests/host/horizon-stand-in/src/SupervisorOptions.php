<?php

namespace Laravel\Horizon;

/** Stand-in. One supervisor's options, with Horizon's values for those that are omitted. */
#[\AllowDynamicProperties]
class SupervisorOptions
{
    public $name;
    public $connection;
    public $queue;
    public $balance = 'off';
    public $minProcesses = 1;
    public $maxProcesses = 1;
    public $maxTries = 0;
    public $maxTime = 0;
    public $maxJobs = 0;
    public $backoff = 0;
    public $memory = 128;
    public $timeout = 60;
    public $sleep = 3;
    public $rest = 0;
    public $force = false;
    public $nice = 0;

    public function balancing(): bool
    {
        return in_array($this->balance, ['simple', 'auto']);
    }

    public function autoScaling(): bool
    {
        return $this->balance === 'auto';
    }

    public function toArray(): array
    {
        return get_object_vars($this);
    }
}
