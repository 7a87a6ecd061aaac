<?php

namespace Stoker\Guard;

use Illuminate\Queue\Worker;
use Illuminate\Queue\WorkerOptions;
use Illuminate\Redis\RedisManager;
use Predis\Client as Predis;
use Throwable;

// What an idle worker does in place of its sleep. It waits until a job is ready, and then goes on with Laravel's own
// loop, which checks for a restart and a pause and pops in the order of priority. At any trouble it sleeps as usual.
// The first worker of a program that scales to zero leaves after an idle minute, and a Lookout takes its place.
final class Pickup
{
    private const LONGEST_WAIT = 300; // seconds, so that no firewall forgets a worker's connections
    private const MOST_MISSES = 3;
    private const LONGEST_RETRY = 300;

    /** @var Worker */
    private $worker;

    /** @var Record */
    private $record;

    /** @var callable(string): bool writes a state, and says whether the worker is to stop */
    private $enter;

    /** @var string */
    private $connection;

    /** @var string[] */
    private $queues;

    /** @var float when max_time is over */
    private $lastsUntil;

    /** @var Lookout */
    private $lookout;

    /** @var array<string, mixed>|null */
    private $description;

    /** @var Watch|null */
    private $watch;

    /** @var Lead|null */
    private $lead;

    /** @var bool it has come out of a wait, and others may count on it */
    private $isUp = false;

    /** @var float|null */
    private $idleSince;

    /** @var int times in a row that a job seemed ready and the poll found none, as on a paused queue */
    private $misses = 0;

    /** @var int in a row */
    private $failures = 0;

    /** @var float */
    private $nextTry = 0.0;

    public function __construct(
        Worker $worker,
        string $connection,
        string $queues,
        WorkerOptions $options,
        Record $record,
        callable $enter
    ) {
        [$this->worker, $this->record, $this->enter] = [$worker, $record, $enter];
        // A failover pops its first.
        $this->connection = config('queue.connections')[$connection]['connections'][0] ?? $connection;
        $this->queues = explode(',', $queues);
        $this->lastsUntil = $options->maxTime ? Clock::now() + $options->maxTime + 0.5 : INF;
        $this->lookout = new Lookout();
        $record->fields['unwatched'] = getenv('QUEUE_WORKERS_LOOKOUT_FAILED') ? Facts::UNWATCHED_LOOKOUT : '';
    }

    // After a poll that found no job. If this is false, the worker has yet to sleep.
    public function waits(float $sleep): bool
    {
        [$limits, $now] = [new Limits(), Clock::now()];
        $this->idleSince = $this->idleSince ?? $now;
        $goesToZero = $limits->scalesToZero && substr($this->record->fields['process'], -3) === '_00';
        $leavesAt = $goesToZero ? $this->idleSince + Facts::IDLE_BEFORE_ZERO : INF;
        $isOn = $this->isOn($limits->pickup);
        try {
            if (($isOn || $goesToZero) && $now >= $this->nextTry && $this->canWatch()) {
                if ($now >= $leavesAt) {
                    $this->lookout->post($this->description, $this->record->fields['release']);

                    return $this->worker->shouldQuit = true;
                }
                if ($isOn && $now < $this->lastsUntil && $this->await(min($leavesAt, $this->lastsUntil), $sleep)) {
                    return $this->isUp = true;
                }
            }
        } catch (Throwable $error) {
            $this->fail($error);
        } finally {
            Clock::now() - $now > max($sleep, Facts::IDLE_POLL) + 1 && self::dropIdleConnections();
        }
        $this->passOn();

        return false;
    }

    // The worker has a job, is paused, has failed to poll or is leaving. There may be more for another to find.
    public function endIdling(): void
    {
        [$this->idleSince, $this->misses] = [null, 0];
        $this->passOn();
    }

    // A store may close a connection that is idle for longer than a sleep. Only Predis would throw at its next use.
    private static function dropIdleConnections(): void
    {
        $manager = app()->resolved('redis') ? app('redis') : null;
        foreach ($manager instanceof RedisManager ? $manager->connections() ?? [] : [] as $connection) {
            $connection->client() instanceof Predis && $connection->client()->disconnect();
        }
    }

    private function passOn(): void
    {
        $this->isUp && $this->lead && $this->lead->pass();
        $this->isUp = false;
    }

    private function isOn(string $setting): bool
    {
        $config = config('queue.connections')[$this->connection] ?? [];

        return $setting === Facts::PICKUP_ON || ($setting === Facts::PICKUP_AUTO && ! stoker_pickup_obstacle($config));
    }

    private function queue(): object
    {
        return app('queue')->connection($this->connection);
    }

    private function canWatch(): bool
    {
        if (! $this->description && Watches::knowsPopOf($this->worker)) {
            $this->description = Watches::describe($this->queue(), $this->queues);
        }
        if (! $this->description) {
            [$this->record->fields['unwatched'], $this->nextTry] = [Facts::UNWATCHED_DRIVER, INF];
            ($this->enter)(State::SLEEPING);
        }

        return (bool) $this->description;
    }

    private function await(float $until, float $sleep): bool
    {
        $this->prepare();
        [$began, $this->isUp] = [Clock::now(), true];
        $until = min($until, $began + self::LONGEST_WAIT);
        while (! ($this->enter)(State::SLEEPING) && ($now = Clock::now()) < $until) {
            if ($this->lead->take()) {
                return $this->watchUntil(min($until, $began + max($sleep, $this->watch->pollEvery())));
            }
            Watch::nap(min($until - $now, Facts::IDLE_POLL), $this->lead->bell);
            if ($this->lead->hasRung() || $this->lead->isSilent() || $this->lead->isDeleted()) {
                break;
            }
            $this->forgetFailures(); // Another watches for it.
        }

        return true;
    }

    private function prepare(): void
    {
        $this->watch = $this->watch ?? Watch::of($this->description, function () {
            return $this->queue()->getDatabase()->getPdo();
        });
        if (! $this->lead || $this->lead->isDeleted()) {
            ['store' => $store, 'queues' => $queues, 'retry_after' => $retryAfter] = $this->description;
            $this->lead = new Lead(md5(serialize([$store, $queues, $retryAfter])));
        }
    }

    // One that takes over after a long wait polls first, as only Laravel opens its database connection again.
    private function watchUntil(float $until): bool
    {
        $began = Clock::now();
        while (Clock::now() < $until && ! ($this->enter)(State::POLLING) && $this->lead->take()) {
            $next = $this->watch->look($began);
            $this->forgetFailures();
            $now = Clock::now();
            $this->misses = $now - $began > 1 ? 0 : $this->misses;
            if (($isToStop = ($this->enter)(State::SLEEPING)) || $next === Watch::READY) {
                return $isToStop || ++$this->misses <= self::MOST_MISSES;
            }
            Watch::nap(min($next, $until - $now, Facts::IDLE_POLL), $this->watch->news());
        }

        return true;
    }

    private function forgetFailures(): void
    {
        $this->record->fields['unwatched'] = $this->failures ? '' : $this->record->fields['unwatched'];
        $this->failures = 0;
    }

    private function fail(Throwable $error): void
    {
        $this->failures || Lookout::tellOf($error);
        $this->nextTry = Clock::now() + min(self::LONGEST_RETRY, Facts::IDLE_POLL * 2 ** $this->failures++);
        $this->record->fields['unwatched'] = Facts::UNWATCHED_STORE;
        $this->passOn();
        $this->description = $this->watch = $this->lead = null;
        ($this->enter)(State::SLEEPING);
    }
}
