<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\Events\JobFailed;
use Throwable;

// Laravel deletes a job that has failed, runs its failed(), and only then records it. This sees that it is recorded.
final class Failure
{
    /** @var Record */
    private $record;

    /** @var Job */
    private $job;

    /** @var Throwable|null of a failure that was recorded inside an open transaction */
    private $uncommitted;

    public function __construct(Record $record, Job $job)
    {
        [$this->record, $this->job] = [$record, $job];
    }

    // Call this after the listener that records failures has been added.
    public static function listen(): void
    {
        app('events')->listen(JobFailed::class, function (JobFailed $event): void {
            $attempt = Attempt::at($event->job);
            $attempt && $attempt->failureWasRecorded($event->exception);
        });
    }

    /** @param Throwable|string $error */
    public static function record(Job $job, $error): void
    {
        app('queue.failer')->log($job->getConnectionName(), $job->getQueue(), $job->getRawBody(), $error);
    }

    // The job is about to be deleted, so the closer gets a copy.
    public function expect(): void
    {
        $error = 'The job failed.';
        foreach (debug_backtrace() as $frame) {
            if ($frame['function'] === 'fail' && ($frame['object'] ?? null) === $this->job) {
                $error = (string) ($frame['args'][0] ?? $error);
                $this->record->note(['failure' => [$this->job->getRawBody(), $error]] + $this->record->notes);
            }
        }
    }

    public function isExpected(): bool
    {
        return isset($this->record->notes['failure']);
    }

    public function wasRecorded(Throwable $error): void
    {
        $this->record->note(array_diff_key($this->record->notes, ['failure' => true]));
        $this->uncommitted = isset(Transactions::open()[self::database()]) ? $error : null;
    }

    /** @param array<string, bool> $rolledBack */
    public function settle(array $rolledBack): void
    {
        if ($this->uncommitted && ($rolledBack[self::database()] ?? false)) {
            self::record($this->job, $this->uncommitted);
        }
    }

    private static function database(): string
    {
        $inTable = strpos((string) config('queue.failed.driver', 'database'), 'database') === 0;

        return $inTable ? (string) (config('queue.failed.database') ?? config('database.default')) : '';
    }
}
