<?php

namespace Stoker\Guard;

use Illuminate\Database\Query\Builder;
use Illuminate\Queue\DatabaseQueue;
use Illuminate\Queue\Jobs\DatabaseJob;
use Illuminate\Queue\Jobs\DatabaseJobRecord;

// A reservation on the database driver: the job's row, with this attempt's number and a time in reserved_at.
final class DatabaseReservation extends Reservation
{
    /** @var bool */
    private $wasSentInTransaction = false;

    /** @param array<string, mixed> $record */
    public static function claimFrom(DatabaseQueue $queue, array $record, bool $anyAttempt): ?DatabaseJob
    {
        $rows = self::table($queue)->useWritePdo()->where('id', $record['id'])->whereNotNull('reserved_at');
        $anyAttempt || $rows->where('attempts', $record['attempts']);
        $since = self::timeAfter(0) - (int) Objects::get($queue, 'retryAfter');
        (clone $rows)->where('reserved_at', '<', $since)->update(['reserved_at' => $since]);
        if (! $row = $rows->first()) {
            return null;
        }
        $row = new DatabaseJobRecord((object) $row);
        $job = new DatabaseJob(app(), $queue, $row, $record['connection'], $record['queue']);

        return $job->uuid() === $record['uuid'] ? $job : null; // A database may give an id out again.
    }

    public static function table(DatabaseQueue $queue): Builder
    {
        return $queue->getDatabase()->table(Objects::get($queue, 'table'));
    }

    // Each poller adds its own retry_after to reserved_at, and another connection's may be shorter than ours.
    public function hold(float $seconds): void
    {
        $this->row()->update(['reserved_at' => self::timeAfter($seconds)]);
    }

    public function giveBack(float $seconds): void
    {
        $since = self::timeAfter($seconds) - (int) $this->retryAfter;
        $this->row()->update(['reserved_at' => $since, 'attempts' => $this->job->attempts() - 1]);
    }

    public function stands(): bool
    {
        return $this->row()->useWritePdo()->exists();
    }

    protected function queueProperty(): string
    {
        return 'database';
    }

    // A rollback, the guard's or the job's own, undoes a delete or release. A job that deletes itself in the
    // transaction of its work, and then throws, means to run again.
    protected function isToBeSentAgain(bool $wasRolledBack, bool $jobThrew): bool
    {
        if (! $wasRolledBack && ! $this->wasSentInTransaction) {
            return parent::isToBeSentAgain($wasRolledBack, $jobThrew);
        }

        return ! $jobThrew || $this->job->hasFailed() || $this->job->isReleased();
    }

    // A release adds a row, so it is left out if it has been made, or if the job has gone to another worker.
    protected function send(string $method, array $arguments, bool $again): void
    {
        $this->wasSentInTransaction = $this->queue->getDatabase()->transactionLevel() > 0;
        Databases::transact($this->queue->getDatabase(), function () use ($method, $arguments, &$again): void {
            [$isInDoubt, $again] = [$again || $this->mayHaveExpired(), true];
            if ($method === 'deleteReserved' || ! $isInDoubt || $this->stands()) {
                $this->queue->$method(...$arguments);
            }
        });
    }

    private function row(): Builder
    {
        return self::table($this->queue)->where(['id' => $this->job->getJobId(), 'attempts' => $this->job->attempts()]);
    }
}
