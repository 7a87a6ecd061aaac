<?php

// What the app's Redis connections lead to, and how they write values. stores.php asks once it has probed them.
// No connection is opened here: one that is open tells of itself, and any other is judged by its config.

// The servers of a connection, each with the options that Laravel lays over it. A cluster has only database 0.
function stoker_redis_nodes(string $name): array
{
    $config = (array) config('database.redis');
    $shared = (array) ($config['options'] ?? []);
    $parse = [new Illuminate\Support\ConfigurationUrlParser(), 'parseConfiguration'];
    if (stoker_is_cluster($name)) {
        $nodes = $config['clusters'][$name];
        $options = array_merge($shared, $config['clusters']['options'] ?? [], $nodes['options'] ?? []);
        unset($nodes['options']);

        return array_map(function ($node) use ($parse, $options): array {
            return ['database' => 0] + $options + array_intersect_key($parse($node), ['host' => 1, 'port' => 1]);
        }, array_values($nodes));
    }
    $node = $parse($config[$name]);
    $defaults = $shared['parameters'][$name] ?? $shared['parameters'] ?? [];

    return [array_merge($defaults, $node, $shared, $node['options'] ?? [])];
}

// The same for every spelling of a server's address. Some hosted servers refuse the question, or all answer 0.
function stoker_redis_run_id(object $connection): ?string
{
    try {
        $info = $connection->info('server');
    } catch (Throwable $error) {
        return null;
    }
    $id = (string) ($info['Server']['run_id'] ?? $info['run_id'] ?? '');

    return preg_match('/^(?!0+$)[0-9a-f]{40}$/', $id) ? $id : null;
}

// Hashes, of which two connections have one in common if they reach the same database.
function stoker_redis_databases(array $nodes, ?object $connection): array
{
    $database = (int) ($nodes[0]['database'] ?? 0);
    $runId = $connection ? stoker_redis_run_id($connection) : null;
    $hashes = [$runId ? substr(hash('sha256', "$runId/$database"), 0, 16) : null];
    foreach ($nodes as $node) {
        $host = $node['path'] ?? $node['host'] ?? null;
        if (is_string($host)) {
            $host = preg_replace('~^\w+://~', '', $host);
            $port = strpos($host, '/') === 0 ? 0 : $node['port'] ?? 6379;
            $hashes[] = stoker_address(['host' => $host, 'port' => $port, 'database' => $database], []);
        }
    }

    return array_values(array_filter($hashes));
}

// Which of phpredis's two ways to change a value are on. Laravel passes them to the client from 8.80.
function stoker_redis_packing(array $node, ?object $connection): array
{
    if ($connection) {
        $client = $connection->client();
        $node = $client instanceof Redis || $client instanceof RedisCluster ? [
            'serializer' => $client->getOption(Redis::OPT_SERIALIZER),
            'compression' => $client->getOption(Redis::OPT_COMPRESSION),
        ] : [];
    } elseif (config('database.redis.client') === 'predis' || version_compare(app()->version(), '8.80', '<')) {
        return [];
    }

    return array_keys(array_filter(array_intersect_key($node, ['serializer' => 1, 'compression' => 1])));
}

// The Redis connection of each cache store that has one.
function stoker_redis_caches(): array
{
    $caches = [];
    foreach ((array) config('cache.stores') as $name => $store) {
        if (($store['driver'] ?? '') === 'redis') {
            $caches[$name] = (string) (($store['connection'] ?? null) ?: 'default');
        }
    }

    return $caches;
}

function stoker_redis_facts(array $queueConnections): array
{
    $caches = stoker_redis_caches();
    $open = app()->resolved('redis') ? (array) app('redis')->connections() : [];
    $facts = [];
    foreach (array_unique(array_merge(array_column($queueConnections, 'redis'), array_values($caches))) as $name) {
        try {
            $nodes = stoker_redis_nodes($name);
            $facts[$name] = [
                'databases' => stoker_redis_databases($nodes, $open[$name] ?? null),
                'packing' => stoker_redis_packing($nodes[0], $open[$name] ?? null),
                'caches' => array_map('strval', array_keys($caches, $name, true)),
            ];
        } catch (Throwable $error) {
            continue; // A connection that is not defined harms only those who use it, and their probe tells them.
        }
    }

    return $facts;
}
