<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\Jobs\DatabaseJob;
use Illuminate\Queue\Jobs\RedisJob;

// The claim that one attempt has on its job, in the store. There is a subclass for each driver that the guard knows.
abstract class Reservation
{
    // For a job with no timeout.
    public const LONGEST = 86400;

    // A subclass of these may keep its jobs in another way, as MongoDB's does.
    private const KNOWN = [
        DatabaseJob::class => DatabaseReservation::class,
        RedisJob::class => RedisReservation::class,
    ];

    /** @var DatabaseJob|RedisJob */
    protected $job;

    /** @var \Illuminate\Queue\DatabaseQueue|\Illuminate\Queue\RedisQueue */
    protected $queue;

    /** @var int|null */
    public $retryAfter;

    /** @var float|null null: at some time in the past */
    private $since;

    /** @var array{string, mixed[]}|null the delete or release that the job has asked for */
    private $request;

    /** @var bool */
    private $isCarriedOut = false;

    final protected function __construct(Job $job)
    {
        $this->job = $job;
        $this->queue = Objects::get($job, $this->queueProperty());
        $retryAfter = Objects::get($this->queue, 'retryAfter');
        $this->retryAfter = $retryAfter === null ? null : (int) $retryAfter;
        $this->since = Clock::now();
    }

    public static function isSupported(Job $job): bool
    {
        return isset(self::KNOWN[get_class($job)]);
    }

    public static function of(Job $job): ?self
    {
        $class = self::KNOWN[get_class($job)] ?? null;

        return $class ? new $class($job) : null;
    }

    /**
     * The job that a dead worker's record names. No worker takes it in the next few seconds.
     *
     * @param array<string, mixed> $record
     * @param bool $anyAttempt false: only if no worker has taken it since
     */
    public static function claim(array $record, bool $anyAttempt): ?Job
    {
        $queue = app('queue')->connection($record['connection']);
        if ($queue instanceof \Illuminate\Queue\DatabaseQueue) {
            return DatabaseReservation::claimFrom($queue, $record, $anyAttempt);
        }

        return $queue instanceof \Illuminate\Queue\RedisQueue
            ? RedisReservation::claimFrom($queue, $record, $anyAttempt)
            : null;
    }

    public function endsTooSoon(int $timeout): bool
    {
        return $this->secondsToSpare($timeout) < max(self::margin(), Facts::GONE_WITHIN);
    }

    // Whether validation would have passed this timeout.
    public function leavesMargin(int $timeout): bool
    {
        return $this->secondsToSpare($timeout) >= self::margin();
    }

    // For a reservation that is older than this object.
    public function assumeExpired(): void
    {
        $this->since = null;
    }

    /**
     * Has the job's delete and release come here. Each is handed to $around, as a function to call.
     *
     * @param callable(callable): void $around
     */
    public function intercept(callable $around): void
    {
        $proxy = new Proxy(function (string $method, array $arguments) use ($around) {
            if ($method !== 'deleteReserved' && $method !== 'deleteAndRelease') {
                return $this->queue->$method(...$arguments);
            }
            $this->request = [$method, $arguments];
            $around(function (): void {
                $this->carryOut(false);
            });
        });
        Objects::set($this->job, $this->queueProperty(), $this->disguise($proxy));
    }

    // Laravel takes a job for deleted or released once it has asked for that.
    public function settle(bool $wasRolledBack, bool $jobThrew): void
    {
        Objects::set($this->job, $this->queueProperty(), $this->queue);
        if ($this->request && $this->isToBeSentAgain($wasRolledBack, $jobThrew)) {
            $this->carryOut(true);
        }
    }

    // Holds a job that is not yet deleted or released. Either way it asks the store, and throws if that is away.
    public function renew(float $seconds): void
    {
        $this->isCarriedOut ? $this->stands() : $this->hold($seconds);
    }

    // Keeps every other worker from the job for at least this long.
    abstract public function hold(float $seconds): void;

    // Undoes the pop, and holds the job for the attempt before.
    abstract public function giveBack(float $seconds): void;

    // Whether the store still has the job as this attempt took it.
    abstract public function stands(): bool;

    // The job's property that holds its queue.
    abstract protected function queueProperty(): string;

    /** @param mixed[] $arguments */
    abstract protected function send(string $method, array $arguments, bool $again): void;

    protected function disguise(Proxy $proxy): object
    {
        return $proxy;
    }

    protected function isToBeSentAgain(bool $wasRolledBack, bool $jobThrew): bool
    {
        return ! $this->isCarriedOut;
    }

    protected static function timeAfter(float $seconds): int
    {
        return time() + (int) ceil($seconds) + Facts::GONE_WITHIN + max(self::margin(), Facts::GONE_WITHIN);
    }

    // Whether another worker may have been handed the job.
    protected function mayHaveExpired(): bool
    {
        return $this->since === null || Clock::now() - $this->since > ($this->retryAfter ?? INF) - 2;
    }

    private static function margin(): int
    {
        static $seconds;

        return $seconds = $seconds ?? ((int) getenv('QUEUE_WORKERS_MARGIN') ?: Facts::GONE_WITHIN);
    }

    private function secondsToSpare(int $timeout): float
    {
        return ($this->retryAfter ?? INF) - ($timeout ?: self::LONGEST);
    }

    private function carryOut(bool $again): void
    {
        $this->isCarriedOut = false;
        $this->send($this->request[0], $this->request[1], $again);
        $this->isCarriedOut = true;
    }
}
