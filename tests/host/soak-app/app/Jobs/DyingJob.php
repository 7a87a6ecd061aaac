<?php

namespace App\Jobs;

use App\Support\Ledger;
use DateTimeInterface;
use Illuminate\Queue\Middleware\WithoutOverlapping;

/** Ends its worker in its first attempt, while it has a detached child and a lock of its own. */
abstract class DyingJob extends DetachingJob
{
    public function middleware(): array
    {
        return [new WithoutOverlapping($this->id, 1)];
    }

    public function retryUntil(): DateTimeInterface
    {
        return now()->addDay();
    }

    protected function perform(): void
    {
        parent::perform();

        if ($this->isFirstTime()) {
            Ledger::append('dying', $this->id);
            $this->endWorker();
        }
    }

    abstract protected function endWorker(): void;
}
