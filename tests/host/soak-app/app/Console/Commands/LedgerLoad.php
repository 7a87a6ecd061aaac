<?php

namespace App\Console\Commands;

use App\Support\Kinds;
use Illuminate\Console\Command;
use Illuminate\Queue\DatabaseQueue;

/** The soak's load. It exits when its store is down, and systemd starts it again. */
class LedgerLoad extends Command
{
    /** The most jobs in one queue, running ones included. */
    private const DEPTH = 6;

    /** One script, because jobs move between these keys. */
    private const LIST_REDIS = <<<'LUA'
        local jobs = redis.call('lrange', KEYS[1], 0, -1)
        for key = 2, 3 do
            for _, job in ipairs(redis.call('zrange', KEYS[key], 0, -1)) do table.insert(jobs, job) end
        end
        return jobs
        LUA;

    protected $signature = 'ledger:load
        {busy : A queue that is kept full}
        {calm : One that gets a job now and then}
        {kinds* : Those of App\Support\Kinds to draw from}
        {--seed=0}';

    protected $description = 'Dispatch ledger jobs without end, and list those in the store in storage/pending.json';

    public function handle(): int
    {
        mt_srand((int) $this->option('seed'));

        while (true) {
            $time = microtime(true);
            $pending = [];

            foreach (['busy', 'calm'] as $pace) {
                $ids = $this->pending($queue = $this->argument($pace));
                $pending = [...$pending, ...$ids];

                for ($left = min($this->demand($pace), self::DEPTH - count($ids)); $left > 0; $left--) {
                    $this->dispatchOne($queue);
                }
            }

            file_put_contents(storage_path('pending.new'), json_encode(['time' => $time, 'ids' => $pending]) . "\n");
            rename(storage_path('pending.new'), storage_path('pending.json'));
            usleep(500_000);
        }
    }

    /** The soak creates storage/enough to end the load, and storage/rush to keep both queues full. */
    private function demand(string $pace): int
    {
        return match (true) {
            file_exists(storage_path('enough')) => 0,
            $pace === 'busy', file_exists(storage_path('rush')) => self::DEPTH,
            default => (int) (mt_rand(1, 10) <= 3),
        };
    }

    private function dispatchOne(string $queue): void
    {
        $kinds = $this->argument('kinds');

        Kinds::dispatch($queue, $kinds[array_rand($kinds)], mt_rand(200, 2000) / 1000);
    }

    /** The ids of the jobs that wait, are delayed or are reserved, and of those that are chained to them. */
    private function pending(string $queue): array
    {
        $store = app('queue')->connection();

        if ($store instanceof DatabaseQueue) {
            $payloads = $store->getDatabase()->table('jobs')->where('queue', $queue)->pluck('payload')->all();
        } else {
            $key = $store->getQueue($queue);
            $payloads = $store->getConnection()->eval(self::LIST_REDIS, 3, $key, "$key:delayed", "$key:reserved");
        }

        return collect($payloads)
            ->map(fn (string $payload): object => unserialize(json_decode($payload)->data->command))
            ->flatMap(fn (object $job): array => [$job, ...array_map('unserialize', $job->chained)])
            ->pluck('id')
            ->all();
    }
}
