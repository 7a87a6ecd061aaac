<?php

namespace App\Support;

use Closure;
use Illuminate\Support\Facades\Cache;

/** An app's own middleware, which holds a lock around the job. */
class FreesItsOwnLock
{
    public function __construct(private string $name)
    {
    }

    public function handle(object $job, Closure $next): void
    {
        Cache::lock($this->name)->get(fn () => $next($job));
    }
}
