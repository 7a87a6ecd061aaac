<?php

namespace Stoker\Guard;

use Illuminate\Console\Scheduling\CacheEventMutex;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\EventMutex;
use Illuminate\Contracts\Cache\LockProvider;
use ReflectionClass;

// Laravel's mutex of one task, under the same key, with the host and the run as its owner. So the mutex itself tells
// whether it is a dead run's, also after a power cut. One that another host holds, or of another kind, is left alone.
final class TaskMutex implements EventMutex
{
    /** @var EventMutex */
    private $plain;

    /** @var Tick */
    private $tick;

    /** @var string */
    private $key;

    /** @var string|null */
    private $owner;

    public function __construct(EventMutex $plain, Tick $tick, string $key)
    {
        [$this->plain, $this->tick, $this->key] = [$plain, $tick, $key];
    }

    public function create(Event $event): bool
    {
        $this->owner = $this->isKnown() ? $this->tick->owner() : null;
        [$name, $seconds] = [$event->mutexName(), $event->expiresAt * 60];
        if (! $this->owner) {
            $isTaken = $this->plain->create($event);
        } elseif ($locks = $this->locks()) {
            $isTaken = $locks->lock($name, $seconds, $this->owner)->acquire();
        } else {
            $isTaken = $this->cache()->add($name, $this->owner, $seconds);
        }
        $isTaken || $this->tick->callOff();

        return (bool) $isTaken;
    }

    public function exists(Event $event): bool
    {
        $holder = $this->isKnown() ? $this->liveHolder($event) : 'unknown';
        $exists = $holder !== null && $this->plain->exists($event);
        $this->tick->record->say('mutex', ['key' => $this->key, 'holder' => $exists ? $holder : '']);

        return $exists;
    }

    public function forget(Event $event): void
    {
        $this->owner ? $this->free($event, $this->owner) : $this->plain->forget($event);
    }

    public function freeIfDead(Event $event): void
    {
        $this->isKnown() && $this->liveHolder($event);
    }

    private function liveHolder(Event $event): ?string
    {
        $holder = $this->holder($event);
        if ($holder !== null && $this->tick->isDead($holder)) {
            $this->free($event, $holder);

            return $this->holder($event);
        }

        return $holder;
    }

    private function holder(Event $event): ?string
    {
        $locks = $this->locks();
        $holder = ! $locks ? $this->cache()->get($event->mutexName()) : (function () {
            return $this->getCurrentOwner();
        })->call($locks->lock($event->mutexName(), 1));

        return $holder === null || $holder === false ? null : (is_scalar($holder) ? (string) $holder : 'unknown');
    }

    private function free(Event $event, string $owner): void
    {
        if ($locks = $this->locks()) {
            $locks->restoreLock($event->mutexName(), $owner)->release();

            return;
        }
        // A plain key has no "delete if", so ticks take turns.
        $turn = @fopen(dirname($this->tick->record->path), 're');
        $turn && flock($turn, LOCK_EX);
        $this->holder($event) === $owner && $this->cache()->forget($event->mutexName());
    }

    private function isKnown(): bool
    {
        if (get_class($this->plain) !== CacheEventMutex::class) {
            return false;
        }

        return ! ($locks = $this->locks()) || method_exists($locks->lock('queue-workers', 1), 'getCurrentOwner');
    }

    private function cache(): object
    {
        return $this->plain->cache->store($this->plain->store);
    }

    // Laravel 8 keeps a mutex as a plain key, and later ones as a lock. Those between have no method that says which.
    private function locks(): ?LockProvider
    {
        static $source;
        $store = $this->cache()->getStore();
        if (method_exists($this->plain, 'shouldUseLocks')) {
            return (function () use ($store) {
                return $this->shouldUseLocks($store) ? $store : null;
            })->call($this->plain);
        }
        $source = $source ?? file_get_contents((new ReflectionClass($this->plain))->getFileName());

        return $store instanceof LockProvider && strpos($source, 'LockProvider') ? $store : null;
    }
}
