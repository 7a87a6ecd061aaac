<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;

// Laravel deletes a job that has failed, runs its failed() and the app's listeners, and only then records it. This sees
// that it is recorded, also if those crash or a transaction takes the row with it.
final class Failure
{
    /** @var Record */
    private $record;

    /** @var Job */
    private $job;

    public function __construct(Record $record, Job $job)
    {
        [$this->record, $this->job] = [$record, $job];
    }

    /**
     * Records a failure, unless it is known to be there.
     *
     * @param string[] $failure the connection, the queue, the payload and the exception
     */
    public static function record(array $failure): void
    {
        $record = function () use ($failure): void {
            $uuid = json_decode($failure[2], true)['uuid'] ?? null;
            if (! self::canBeLookedUp() || ! app('queue.failer')->find($uuid)) {
                app('queue.failer')->log(...$failure);
            }
        };
        self::database() ? Databases::transact(app('db')->connection(self::database()), $record) : $record();
    }

    // The job is about to be deleted, so the record gets a copy.
    public function expect(): void
    {
        foreach (debug_backtrace() as $frame) {
            if ($frame['function'] === 'fail' && ($frame['object'] ?? null) === $this->job) {
                $this->expectBecause((string) ($frame['args'][0] ?? 'The job failed.'));
            }
        }
    }

    public function expectBecause(string $error): void
    {
        $failure = [$this->job->getConnectionName(), $this->job->getQueue(), $this->job->getRawBody(), $error];
        $this->record->note(['failure' => $failure] + $this->record->notes);
    }

    public function isExpected(): bool
    {
        return isset($this->record->notes['failure']);
    }

    // Says whether that is for good. Inside a transaction it is not, and the record keeps its copy.
    public function wasRecorded(): bool
    {
        $notes = $this->record->notes;
        if ($isInTransaction = isset(Transactions::open()[self::database()])) {
            $notes['uncommitted'] = $notes['failure'] ?? null;
        }
        $this->record->note(array_diff_key($notes, ['failure' => true]));

        return ! $isInTransaction;
    }

    /** @param array<string, bool> $rolledBack by the guard */
    public function settle(array $rolledBack): void
    {
        $uncommitted = $this->record->notes['uncommitted'] ?? null;
        if ($this->isExpected()) {
            self::record($this->record->notes['failure']);
        } elseif ($uncommitted && (self::canBeLookedUp() || ($rolledBack[self::database()] ?? false))) {
            self::record($uncommitted);
        }
    }

    private static function canBeLookedUp(): bool
    {
        return config('queue.failed.driver') === 'database-uuids';
    }

    private static function database(): string
    {
        $inTable = strpos((string) config('queue.failed.driver', 'database'), 'database') === 0;

        return $inTable ? (string) (config('queue.failed.database') ?? config('database.default')) : '';
    }
}
