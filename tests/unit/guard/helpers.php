<?php

namespace Stoker\Guard;

use App\Jobs\ScriptedJob;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\WorkerOptions;
use Illuminate\Support\Facades\DB;
use Throwable;

/**
 * Queues a ScriptedJob called "job", with one called "next" chained to it, and takes it as a worker does.
 *
 * @param array<string, mixed> $properties
 */
function popped(string $deeds = '', array $properties = []): Job
{
    app('queue')->push((new ScriptedJob('job', $deeds, $properties))->chain([new ScriptedJob('next')]));

    return app('queue')->pop();
}

// What the next worker gets once the reservation has expired.
function poppedAgain(): Job
{
    DB::table('jobs')->update(['reserved_at' => 1]);

    return app('queue')->pop();
}

// This process's record.
function record(): Record
{
    static $record;

    return $record = $record ?? new Record('');
}

// A stand-in for Guard, which begins an attempt in the worker's loop.
function begun(Job $job, int $timeout = 60): Attempt
{
    record()->attempt = [
        'job' => $job->resolveName(),
        'timeout' => $timeout,
        'connection' => $job->getConnectionName(),
        'queue' => $job->getQueue(),
        'id' => (string) $job->getJobId(),
        'uuid' => $job->uuid(),
        'attempts' => $job->attempts(),
        'known' => true,
        'retry_after' => 90,
        'tries' => 3,
        'backoff' => '30',
    ];
    $attempt = new Attempt(record(), $job);
    $attempt->begin(State::IN_JOB, $timeout);

    return $attempt;
}

// Has Laravel's worker run the job, under the guard.
function work(Job $job): Attempt
{
    Protections::install();
    $attempt = begun($job);
    thrown(function () use ($job): void {
        $options = new WorkerOptions();
        $options->maxTries = 3;
        app('queue.worker')->process('database', $job, $options);
    });

    return $attempt;
}

/** @return array<string, mixed> what others can read of this process's record */
function written(): array
{
    return Record::read(Record::path((string) getmypid()));
}

// Names the record as the watchdog does a dead worker's.
function leaveRecord(string $name = '1.died'): void
{
    rename(Record::path((string) getmypid()), Record::path($name));
}

// The message of what the call throws.
function thrown(callable $call): ?string
{
    try {
        $call();
    } catch (Throwable $error) {
        return $error->getMessage();
    }

    return null;
}

// Each job's place in the store, what the jobs have recorded, and the failures. What is empty is left out.
function outcome(): object
{
    $stored = DB::table('jobs')->get()->map(function (object $row): string {
        $place = $row->reserved_at ? 'reserved' : ($row->available_at > $row->created_at + 5 ? 'delayed' : 'waiting');

        return unserialize(json_decode($row->payload)->data->command)->id . " $place";
    });

    return (object) array_filter([
        'store' => $stored->implode(', '),
        'ledger' => collect(file(storage_path('ledger.jsonl')))->map(function (string $line): string {
            return json_decode($line)->event;
        })->implode(' '),
        'failed' => implode(', ', array_map(function (object $row): string {
            return preg_replace('/^[^:]*: |( in \/| in Standard input|\. ).*/s', '', $row->exception);
        }, app('queue.failer')->all())),
    ]);
}
