<?php

// What both the guard and the inspection of an app need to know of Laravel's queue drivers.

function stoker_queue_key(Illuminate\Queue\RedisQueue $queue, string $name): string
{
    return (function () use ($name): string {
        return method_exists($this, 'getQueueRedisKey') ? $this->getQueueRedisKey($name) : $this->getQueue($name);
    })->call($queue);
}

/**
 * The seconds for which a poll may block. From Laravel 11.27 Redis blocks only on the first of a worker's queues.
 *
 * @param array<string, mixed> $config of a connection
 * @return array{first: int, further: int}
 */
function stoker_block_time(array $config): array
{
    $driver = $config['driver'] ?? '';
    $blocks = $driver !== 'database' && is_numeric($config['block_for'] ?? null);
    $seconds = $blocks ? max(0, (int) ceil((float) $config['block_for'])) : 0;
    $onlyFirst = $driver === 'redis' && property_exists(Illuminate\Queue\RedisQueue::class, 'secondaryQueueHadJob');

    return ['first' => $seconds, 'further' => $onlyFirst ? 0 : $seconds];
}
