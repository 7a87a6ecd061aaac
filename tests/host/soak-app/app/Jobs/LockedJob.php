<?php

namespace App\Jobs;

use DateTimeInterface;
use Illuminate\Queue\Middleware\WithoutOverlapping;

/** All jobs of this class share one lock, which never expires. */
class LockedJob extends SoakJob
{
    public function middleware(): array
    {
        return [new WithoutOverlapping('shared', 1)];
    }

    /** Each release at the lock would use up a try. */
    public function retryUntil(): DateTimeInterface
    {
        return now()->addDay();
    }
}
