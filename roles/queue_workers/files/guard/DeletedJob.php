<?php

namespace Stoker\Guard;

use Illuminate\Queue\Jobs\SyncJob;

// The closer's copy of a job that has left its store with steps still to take: it has failed, or has deleted itself and
// returned.
final class DeletedJob extends SyncJob
{
    public static function of(Record $record): ?self
    {
        $hasReturned = $record->hasDone(Attempt::CODE);
        $payload = $record->notes['failure'][2] ?? ($hasReturned ? $record->notes['deleted'] ?? null : null);

        return $payload ? new self(app(), $payload, $record->attempt['connection'], $record->attempt['queue']) : null;
    }

    public function getQueue(): string
    {
        return $this->queue;
    }

    public function delete(): void
    {
        $this->hasFailed() && Attempt::current()->failure->expect();
        parent::delete();
    }
}
