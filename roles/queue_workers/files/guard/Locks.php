<?php

namespace Stoker\Guard;

use Illuminate\Cache\Lock;
use Illuminate\Cache\Repository;
use Illuminate\Contracts\Cache\Repository as Cache;
use Illuminate\Queue\Middleware\WithoutOverlapping;

// The locks that WithoutOverlapping takes. Each is known by its name and its owner, which is random for each attempt.
final class Locks
{
    // A cache hands lock() on to its store unless it has a macro of that name, so this sees each before it is taken.
    public static function watch(): void
    {
        Repository::hasMacro('lock') || Repository::macro('lock', function (...$arguments) {
            return Locks::note($this, $this->getStore()->lock(...$arguments));
        });
    }

    public static function note(Repository $cache, object $lock): object
    {
        $attempt = Attempt::current();
        $trace = $attempt && $lock instanceof Lock ? debug_backtrace() : [];
        foreach ($trace as $frame) {
            $caller = $frame['object'] ?? $cache;
            if ($caller !== $cache) {
                if ($caller instanceof WithoutOverlapping && $cache === app(Cache::class)) {
                    // A job may run many others by itself. One that is called from as deep has ended, and is replaced.
                    $attempt->takesLock(count($trace), [Objects::get($lock, 'name'), $lock->owner()]);
                }
                break;
            }
        }

        return $lock;
    }

    /**
     * Laravel frees a lock only for its owner, so one that another job has taken since stays.
     *
     * @param array{string, string}[] $locks
     */
    public static function free(array $locks): void
    {
        foreach ($locks as [$name, $owner]) {
            $lock = app(Cache::class)->restoreLock($name, $owner);
            Objects::set($lock, 'name', $name); // It has the prefix of its time, such as a tenant's.
            $lock->release();
        }
    }
}
