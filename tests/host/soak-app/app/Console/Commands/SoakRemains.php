<?php

namespace App\Console\Commands;

use Illuminate\Console\Command;
use Illuminate\Support\Facades\DB;

class SoakRemains extends Command
{
    protected $signature = 'soak:remains';

    protected $description = 'Print as JSON what the jobs have left in the database and the cache';

    public function handle(): int
    {
        echo json_encode([
            'rows' => DB::table('soak_rows')->pluck('name'),
            'locks' => array_values(preg_grep('/laravel-queue-overlap|laravel_unique_job/', $this->lockNames())),
            'failed' => DB::table('failed_jobs')->get()->map(fn (object $row): string => $this->describe($row)),
            'batches' => DB::table('job_batches')
                ->get(['name', 'total_jobs', 'pending_jobs', 'failed_jobs', 'finished_at']),
        ]);

        return 0;
    }

    private function lockNames(): array
    {
        return config('cache.default') === 'redis'
            ? app('redis')->connection(config('cache.stores.redis.lock_connection'))->keys('*')
            : DB::table('cache_locks')->pluck('key')->all();
    }

    private function describe(object $failed): string
    {
        return unserialize(json_decode($failed->payload)->data->command)->id . ': ' . strtok($failed->exception, "\n");
    }
}
