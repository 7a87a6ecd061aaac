<?php

namespace Stoker\Guard;

use Illuminate\Queue\Jobs\RedisJob;
use Illuminate\Queue\RedisQueue;

// A reservation on the redis driver: a copy of the job, with this attempt counted, in the set QUEUE:reserved. Once it
// has expired, any worker's poll moves that copy to the end of the queue's list.
final class RedisReservation extends Reservation
{
    // Goes before Laravel's script, which would add the job even if it is in the list or with another worker.
    // Its keys are the delayed set, the reserved set and the list.
    public const BEFORE_RELEASE = "
        if not redis.call('zscore', KEYS[2], ARGV[1]) then
            local id = cjson.decode(ARGV[1]).id
            for _, other in ipairs(redis.call('zrange', KEYS[2], 0, -1)) do
                if id and cjson.decode(other).id == id then return true end
            end
            redis.call('lrem', KEYS[3], -1, ARGV[1])
        end
    ";

    // The keys of these are the reserved set and the list.
    private const FIND = "
        local function among(jobs)
            for _, job in ipairs(jobs) do
                if string.find(job, ARGV[1], 1, true) and cjson.decode(job).id == ARGV[1] then return job end
            end
        end
        local found = among(redis.call('zrange', KEYS[1], 0, -1))
        for last = redis.call('llen', KEYS[2]) - 1, 0, -1000 do
            if found or ARGV[2] == '' then break end
            found = among(redis.call('lrange', KEYS[2], math.max(0, last - 999), last))
        end
    ";
    private const HOLD = "
        local at = redis.call('zscore', KEYS[1], ARGV[1])
        if not at and (ARGV[3] == '' or redis.call('lrem', KEYS[2], -1, ARGV[1]) == 0) then return 0 end
        redis.call('zadd', KEYS[1], math.max(at or 0, ARGV[2]), ARGV[1])
        return 1
    ";
    private const GIVE_BACK = "
        if redis.call('zrem', KEYS[1], ARGV[1]) == 1 then redis.call('zadd', KEYS[1], ARGV[2], ARGV[3]) end
    ";
    private const PURGE = "
        if redis.call('zrem', KEYS[1], ARGV[3]) == 1 then return end
    " . self::FIND . "
        if found and redis.call('zrem', KEYS[1], found) == 0 then redis.call('lrem', KEYS[2], -1, found) end
    ";

    /** @param array<string, mixed> $record */
    public static function claimFrom(RedisQueue $queue, array $record, bool $anyAttempt): ?RedisJob
    {
        // A long list is slow to search, and the job is there only if its reservation has expired.
        $age = Clock::now() - ($record['began'] ?? 0);
        $mayBeListed = (string) ($age > ($record['retry_after'] ?? (int) Objects::get($queue, 'retryAfter')) - 2);
        $reserved = self::run($queue, $record['queue'], self::FIND . 'return found', $record['id'], $mayBeListed);
        $payload = $reserved ? json_decode($reserved, true) : null;
        $popsSince = $payload ? $payload['attempts'] - $record['attempts'] : -1;
        if ($popsSince < 0 || ($popsSince && ! $anyAttempt)) { // A failed job that is retried counts from 0 again.
            return null;
        }
        $isHeld = self::run($queue, $record['queue'], self::HOLD, $reserved, self::timeAfter(0), $mayBeListed);
        // The reserved copy has this attempt counted already, and the job's own does not.
        $raw = (string) json_encode(['attempts' => $payload['attempts'] - 1] + $payload);

        return $isHeld || $anyAttempt
            ? new RedisJob(app(), $queue, $raw, $reserved, $record['connection'], $record['queue'])
            : null;
    }

    public function hold(float $seconds): void
    {
        $this->runForJob(self::HOLD, self::timeAfter($seconds), (string) $this->mayHaveExpired());
    }

    public function giveBack(float $seconds): void
    {
        $this->runForJob(self::GIVE_BACK, self::timeAfter($seconds), $this->job->getRawBody());
    }

    public function stands(): bool
    {
        return (bool) $this->runForJob("return redis.call('zscore', KEYS[1], ARGV[1])");
    }

    protected function queueProperty(): string
    {
        return 'redis';
    }

    protected function disguise(Proxy $proxy): object
    {
        static $queue, $copy;
        $methods = ['deleteReserved' => 2, 'deleteAndRelease' => 3];
        if (! $queue && Objects::canExtend(get_class($queue = $this->queue), $methods)) {
            class_alias(get_class($queue), __NAMESPACE__ . '\\AppsRedisQueue');
            require __DIR__ . '/RedisQueueProxy.php';
            $copy = Objects::copyAs($queue, RedisQueueProxy::class);
        }
        if (! $copy || $queue !== $this->queue) {
            return $proxy;
        }
        $copy->proxy = $proxy;

        return $copy;
    }

    // Laravel deletes only this attempt's copy, and a later pop makes another. The connection makes a release safe to
    // repeat.
    protected function send(string $method, array $arguments, bool $again): void
    {
        $isPurged = $method !== 'deleteReserved' || $this->purgeIfExpired(); // Finding its own copy spares a search.
        $this->queue->$method(...$arguments);
        $isPurged || $this->purgeIfExpired(); // That call may have waited out an outage.
    }

    private function purgeIfExpired(): bool
    {
        if ($mayHaveExpired = $this->mayHaveExpired()) {
            [$id, $copy] = [(string) $this->job->getJobId(), $this->job->getReservedJob()];
            self::run($this->queue, $this->job->getQueue(), self::PURGE, $id, 'listed', $copy);
        }

        return $mayHaveExpired;
    }

    /**
     * @param int|string ...$arguments which follow the reserved copy
     * @return mixed
     */
    private function runForJob(string $script, ...$arguments)
    {
        return self::run($this->queue, $this->job->getQueue(), $script, $this->job->getReservedJob(), ...$arguments);
    }

    /**
     * @param int|string ...$arguments
     * @return mixed
     */
    private static function run(RedisQueue $queue, string $name, string $script, ...$arguments)
    {
        $list = stoker_queue_key($queue, $name);

        return $queue->getConnection()->eval($script, 2, "$list:reserved", $list, ...$arguments);
    }
}
