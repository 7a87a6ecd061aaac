<?php

namespace App\Jobs;

use App\Support\Interruptible;
use App\Support\Ledger;

/** From Laravel 13 the worker tells this job of a signal. */
class AttentiveJob extends SoakJob implements Interruptible
{
    public function interrupted(int $signal): void
    {
        Ledger::append('interrupted', $this->id);
    }
}
