<?php

namespace Stoker\Guard;

use Closure;
use Illuminate\Cache\Lock;
use Illuminate\Cache\Repository;
use Illuminate\Contracts\Cache\Repository as Cache;

// The locks that WithoutOverlapping takes. Each is known by its name and its owner, which is random for each attempt.
final class Locks
{
    /**
     * Two middleware to put around a WithoutOverlapping. They tell of its lock before that is taken.
     *
     * @param callable(string, string): void $tell
     * @return Closure[]
     */
    public static function watch(callable $tell): array
    {
        $cache = app(Cache::class);
        if (! $cache instanceof Repository) {
            return [];
        }
        $store = $cache->getStore();
        $watcher = new Proxy(function (string $method, array $arguments) use ($cache, $store, $tell) {
            $result = $store->$method(...$arguments);
            if ($result instanceof Lock) {
                Objects::set($cache, 'store', $store);
                $tell(Objects::get($result, 'name'), $result->owner());
            }

            return $result;
        });

        return array_map(function (object $inside) use ($cache, $store): Closure {
            return function (object $command, Closure $next) use ($cache, $store, $inside) {
                Objects::set($cache, 'store', $inside);
                try {
                    return $next($command);
                } finally {
                    Objects::set($cache, 'store', $store);
                }
            };
        }, [$watcher, $store]);
    }

    /**
     * Laravel frees a lock only for its owner, so one that another job has taken since stays.
     *
     * @param array<string, string> $names by owner
     */
    public static function free(array $names): void
    {
        foreach ($names as $owner => $name) {
            $lock = app(Cache::class)->restoreLock($name, (string) $owner);
            Objects::set($lock, 'name', $name); // It has the prefix of its time, such as a tenant's.
            $lock->release();
        }
    }
}
