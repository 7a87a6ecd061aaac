<?php

namespace App\Support;

use App\Jobs;
use Illuminate\Support\Facades\Bus;

/** Dispatches each kind of the soak's jobs. An id is QUEUE-KIND-RANDOM, and in a chain or batch ends in .NUMBER. */
class Kinds
{
    private const MEMBERS = 3;

    private const CLASSES = [
        'interruptible' => Jobs\AttentiveJob::class,
        'leak' => Jobs\LeakingJob::class,
        'locked' => Jobs\LockedJob::class,
        'unique' => Jobs\UniqueJob::class,
        'throw' => Jobs\ThrowingJob::class,
        'signals' => Jobs\SignalJob::class,
        'detach' => Jobs\DetachingJob::class,
        'doomed' => Jobs\DoomedJob::class,
        'exit' => Jobs\ExitingJob::class,
        'memory' => Jobs\GreedyJob::class,
    ];

    public static function dispatch(string $queue, string $kind, float $seconds): string
    {
        $id = "$queue-$kind-" . bin2hex(random_bytes(5));
        $jobs = array_map(fn (Jobs\SoakJob $job): Jobs\SoakJob => $job->onQueue($queue), match (true) {
            isset(self::CLASSES[$kind]) => [new (self::CLASSES[$kind])($id, $seconds)],
            in_array($kind, ['chain', 'batch']) => self::members($id, $seconds),
            default => [new Jobs\SoakJob($id, $seconds, $kind)],
        });

        if ($kind === 'batch') {
            Bus::batch($jobs)->name($id)->onQueue($queue)
                ->then(new BatchCallback('then'))->finally(new BatchCallback('finally'))->dispatch();
            Ledger::append('batch', $id);
        } else {
            dispatch($jobs[0]->chain(array_slice($jobs, 1)));
        }

        foreach ($jobs as $job) {
            Ledger::append('queued', $job->id);
        }

        return $id;
    }

    private static function members(string $id, float $seconds): array
    {
        $member = fn (int $number): Jobs\SoakJob => new Jobs\SoakJob("$id.$number", $seconds / 2);

        return array_map($member, range(1, self::MEMBERS));
    }
}
