<?php

// What both the guard and the inspection of an app need to know of Laravel's queue drivers.

function stoker_knows_laravel(): bool
{
    $version = (int) app()->version();

    return ! $version || ($version >= 8 && $version <= 13);
}

/**
 * What keeps `instant_pickup: auto` off, as a word of Obstacle in model/pickup.py. A row that is written on the app's
 * own connection shows only once its transaction has committed.
 *
 * @param array<string, mixed> $config of a connection
 */
function stoker_pickup_obstacle(array $config): ?string
{
    $driver = $config['driver'] ?? '';
    $isOwn = $driver === 'database' && in_array($config['connection'] ?? '', ['', config('database.default')], true);
    $waits = ! empty($config['after_commit']) && property_exists(Illuminate\Queue\Queue::class, 'dispatchAfterCommit');

    return key(array_filter([
        'laravel' => ! stoker_knows_laravel(),
        'driver' => ! in_array($driver, ['database', 'redis'], true),
        'block_for' => $driver === 'redis' && isset($config['block_for']),
        'transactions' => ! $isOwn && ! $waits,
    ]));
}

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
