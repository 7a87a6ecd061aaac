<?php
// Whether the stores that the workers need answer. This comes last, as a store that is down may hang.

function stoker_probe($key, callable $probe)
{
    stoker_say(['stores' => [$key => ['error' => 'no answer within the time limit']]]);
    try {
        $facts = $probe() + ['error' => null];
    } catch (Throwable $error) {
        $facts = ['error' => get_class($error)];
    }
    stoker_say(['stores' => [$key => $facts]]);
}

function stoker_table($connection, $table)
{
    return ['missing_table' => app('db')->connection($connection)->getSchemaBuilder()->hasTable($table) ? null : $table];
}

function stoker_redis($name)
{
    $redis = app('redis')->connection($name);
    $redis->exists('queues:default');
    try {
        $memory = $redis->info('memory');
    } catch (Throwable $error) {
        return []; // A cluster or a hosted Redis may not tell.
    }
    $memory = $memory['Memory'] ?? $memory;
    $policy = $memory['maxmemory_policy'] ?? '';

    return ['eviction' => ! empty($memory['maxmemory']) && strpos($policy, 'allkeys') === 0 ? $policy : null];
}

// The connections that this boot's workers poll, by name.
function stoker_polled(array $facts)
{
    $request = stoker_request();
    $supervisors = $request['horizon'] ? $facts['horizon']['supervisors'] ?? [] : [];

    return array_unique(array_map(function ($name) use ($facts) {
        return $facts['connections']->{$name ?: $facts['default']}['first'] ?? ($name ?: $facts['default']);
    }, array_merge($request['connections'], array_column($supervisors, 'connection'))));
}

ini_set('default_socket_timeout', '5');

foreach (stoker_polled($stoker_facts) as $stoker_name) {
    $stoker_config = config('queue.connections')[$stoker_name] ?? [];
    if (in_array($stoker_config['driver'] ?? '', ['database', 'redis'], true)) {
        stoker_probe("queue:$stoker_name", function () use ($stoker_config) {
            $connection = $stoker_config['connection'] ?? null;

            return $stoker_config['driver'] === 'redis' ? stoker_redis($connection) : stoker_table($connection, $stoker_config['table'] ?? 'jobs');
        });
    }
}

stoker_probe('cache', function () {
    $store = (array) config('cache.stores.'.config('cache.default'));
    $facts = ($store['driver'] ?? '') === 'database' ? stoker_table($store['connection'] ?? null, $store['table'] ?? 'cache') : [];
    if (! $facts) {
        app('cache')->store()->get('illuminate:queue:restart');
    }

    return $facts;
});

if (strpos((string) config('queue.failed.driver', 'database'), 'database') === 0 && config('queue.failed.table')) {
    stoker_probe('failed', function () {
        return stoker_table(config('queue.failed.database'), config('queue.failed.table'));
    });
}

// Both can read the cache, which was judged above.
try {
    stoker_say(['maintenance' => app()->isDownForMaintenance()]);
    stoker_say(['scheduled' => stoker_scheduled($stoker_housekeeping)]);
} catch (Throwable $error) {
    stoker_say(['error' => stoker_cause($error)]);
}
