<?php
// The settings that decide whether a queue is safe. Only chosen keys are told, and an address only as a hash.

// Equal for two settings that reach the same data. A local store is also told apart by its machine.
function stoker_address(array $config, array $more)
{
    try {
        $config = (new Illuminate\Support\ConfigurationUrlParser)->parseConfiguration($config);
        $host = $config['write']['host'] ?? $config['host'] ?? 'localhost';
        $socket = ($config['unix_socket'] ?? '') ?: (is_string($host) && strpos($host, '/') === 0 ? $host : '');
        $local = $socket || in_array($host, ['localhost', '127.0.0.1', '::1'], true);
        $where = $local ? [gethostname(), @file_get_contents('/etc/machine-id'), $socket] : $host;
        $database = (string) ($config['database'] ?? '');
        $file = ($config['driver'] ?? '') === 'sqlite' ? realpath($database) : false;

        return ($local ? 'local-' : '').substr(hash('sha256', json_encode([$where, (string) ($config['port'] ?? ''), $file ?: $database, $more])), 0, 16);
    } catch (Throwable $error) {
        return null; // A bad URL harms only those who use that connection, and its probe tells them.
    }
}

function stoker_table_address($connection, $table)
{
    $config = (array) config('database.connections.'.($connection ?: config('database.default')));

    return stoker_address($config, [($config['prefix'] ?? '').$table]);
}

// Horizon copies a cluster's first node to the connection of the same name.
function stoker_is_cluster($name)
{
    $node = config("database.redis.clusters.$name.0");

    return $node && in_array(config("database.redis.$name"), [null, $node], true);
}

// Whether the redis driver's date arithmetic takes this retry_after. That depends on the version of Carbon.
function stoker_is_delay($value)
{
    $clock = new class
    {
        use Illuminate\Support\InteractsWithTime { availableAt as public; }
    };
    try {
        return is_int($clock->availableAt($value));
    } catch (Throwable $error) {
        return false;
    }
}

// Laravel reads transaction_mode only in this method, and there only on PHP 8.4 and later.
function stoker_sqlite(string $name): ?array
{
    try {
        $config = (new Illuminate\Support\ConfigurationUrlParser)->parseConfiguration((array) config("database.connections.$name"));
    } catch (Throwable $error) {
        return null;
    }

    return ($config['driver'] ?? '') !== 'sqlite' ? null : [
        'connection' => $name,
        'file' => stoker_address($config, []),
        'mode' => strtoupper(trim((string) ($config['transaction_mode'] ?? ''))),
        'honours_mode' => PHP_VERSION_ID >= 80400 && method_exists(Illuminate\Database\SQLiteConnection::class, 'executeBeginTransactionStatement'),
    ];
}

function stoker_connection(array $config)
{
    $facts = array_intersect_key($config, ['retry_after' => 1, 'block_for' => 1]);
    $facts['driver'] = (string) ($config['driver'] ?? 'null');
    $facts['block_time'] = stoker_block_time($config);
    $facts['pickup_obstacle'] = stoker_pickup_obstacle($config);
    $facts['queue'] = is_string($config['queue'] ?? null) ? $config['queue'] : 'default';
    if ($facts['driver'] === 'database') {
        $facts['store'] = stoker_table_address($config['connection'] ?? null, $config['table'] ?? 'jobs');
        $facts['sqlite'] = stoker_sqlite((string) (($config['connection'] ?? null) ?: config('database.default')));
    } elseif ($facts['driver'] === 'redis') {
        $name = $config['connection'] ?? 'default';
        $redis = config("database.redis.$name") ?: config("database.redis.clusters.$name.0");
        $redis = is_array($redis) ? $redis : ['url' => $redis];
        $prefix = $redis['prefix'] ?? $redis['options']['prefix'] ?? config('database.redis.options.prefix');
        $facts['store'] = stoker_address($redis + ['port' => 6379, 'database' => 0], [(string) $prefix]);
        $facts['cluster'] = stoker_is_cluster($name);
        $facts['redis'] = (string) ($name ?: 'default');
        $facts['pop_throws'] = is_string($config['retry_after'] ?? null) && ! stoker_is_delay($config['retry_after']);
    } elseif ($facts['driver'] === 'failover') {
        $facts['members'] = array_values(array_filter($config['connections'] ?? [], 'is_string'));
        $facts['first'] = $facts['members'][0] ?? null;
    }

    return $facts;
}

function stoker_cache()
{
    $name = config('cache.default') ?? 'null';
    $driver = config("cache.stores.$name.driver", $name === 'null' ? 'null' : null);
    $path = $driver === 'file' ? (string) config("cache.stores.$name.path") : '';
    while (strlen($path) > 1 && ! file_exists($path)) {
        $path = dirname($path);
    }
    $cleared = $driver === 'failover' ? config("cache.stores.$name.stores.0") : $name;

    return ['name' => $name, 'cleared' => $cleared, 'driver' => $driver, 'path' => $path ? realpath($path).'/' : null];
}

function stoker_horizon()
{
    if (! app()->getProviders(Laravel\Horizon\HorizonServiceProvider::class)) {
        return null;
    }
    $environment = stoker_request()['horizon_environment'] ?? config('horizon.env') ?? config('app.env');
    $facts = ['environment' => $environment, 'matched' => null, 'supervisors' => []];
    $facts['cluster'] = stoker_is_cluster(config('horizon.use', 'default'));
    $facts['supports_cluster'] = method_exists(Laravel\Horizon\Horizon::class, 'supportsClustering');
    try {
        $plan = Laravel\Horizon\ProvisioningPlan::get('inspection')->parsed;
    } catch (Throwable $error) {
        return $facts + ['error' => stoker_cause($error)];
    }
    $facts['environments'] = array_map('strval', array_keys($plan));
    foreach ($plan as $pattern => $supervisors) {
        if (! Illuminate\Support\Str::is($pattern, $environment)) {
            continue;
        }
        $facts['matched'] = (string) $pattern;
        foreach ($supervisors as $name => $options) {
            if ($options->maxProcesses > 0) {
                $facts['supervisors'][] = [
                    'name' => (string) $name,
                    'connection' => (string) $options->connection,
                    'queue' => is_string($options->queue) ? $options->queue : null,
                    'balance' => is_string($options->balance) ? $options->balance : 'off',
                    'processes' => (int) $options->maxProcesses,
                    'timeout' => (int) $options->timeout,
                    'tries' => (int) $options->maxTries,
                    'sleep' => (float) $options->sleep,
                    'rest' => (float) ($options->rest ?? 0),
                    'memory' => (int) $options->memory,
                    'force' => (bool) ($options->force ?? false),
                ];
            }
        }
        break;
    }

    return $facts;
}

// This boot's workers, and Horizon's supervisors if it runs.
function stoker_pollers(array $facts)
{
    $request = stoker_request();

    return array_merge($request['workers'], $request['horizon'] ? $facts['horizon']['supervisors'] ?? [] : []);
}

// Each queue, with the connection that workers name and the one that a failover pops.
function stoker_polled_queues(array $facts)
{
    $queues = [];
    foreach (stoker_pollers($facts) as $poller) {
        $named = $poller['connection'] ?: $facts['default'];
        $popped = $facts['connections']->{$named}['first'] ?? $named;
        if (isset($facts['connections']->{$popped})) {
            $names = $poller['queue'] ?: ($facts['connections']->{$named}['queue'] ?: 'default');
            foreach (is_array($names) ? $names : explode(',', $names) as $name) {
                $queues["$popped:$name"] = ['named' => $named, 'popped' => $popped, 'name' => $name, 'supervisor' => $poller['name'] ?? null];
            }
        }
    }

    return $queues;
}

function stoker_unwritable()
{
    $folders = array_filter(['logs', 'framework/cache', 'framework/views'], function ($folder) {
        return file_exists(storage_path($folder));
    });

    return array_values(array_map(function ($folder) {
        return rtrim("storage/$folder", '/');
    }, array_filter(array_merge([''], $folders), function ($folder) {
        return ! is_writable(storage_path($folder));
    })));
}

function stoker_scheduled(array $commands)
{
    $lines = '';
    foreach (app(Illuminate\Console\Scheduling\Schedule::class)->events() as $event) {
        $lines .= $event->runsInEnvironment(app()->environment()) ? " $event->command " : '';
    }

    return array_values(array_filter($commands, function ($command) use ($lines) {
        return preg_match("/[\\s'\"]{$command}[\\s'\"]/", $lines);
    }));
}

function stoker_unless_outage(callable $read)
{
    try {
        return $read();
    } catch (Throwable $error) {
        if (! stoker_is_outage($error)) {
            throw $error;
        }

        return ['outage' => stoker_cause($error)];
    }
}

$stoker_housekeeping = ['queue:prune-failed', 'queue:prune-batches', 'queue:monitor', 'horizon:snapshot'];
$stoker_facts = [
    'laravel' => app()->version(),
    'environment' => app()->environment(),
    'memory_limit' => stoker_megabytes(ini_get('memory_limit')),
    'config_cached' => app()->configurationIsCached(),
    'config_stale' => app()->configurationIsCached() && @filemtime(app()->environmentFilePath()) > @filectime(app()->getCachedConfigPath()),
    'unwritable' => stoker_unwritable(),
    'default' => (string) (config('queue.default') ?? 'null'),
    'connections' => (object) array_map('stoker_connection', array_filter((array) config('queue.connections'), 'is_array') + ['null' => []]),
    'cache' => stoker_cache(),
    'database' => stoker_table_address(null, ''),
    'horizon' => stoker_horizon(),
];
if ($stoker_booted) {
    // From Laravel 9 a command is built when it is asked for, and its constructor may need a store.
    $stoker_facts += stoker_unless_outage(function () use ($stoker_housekeeping) {
        return [
            'options' => array_keys(stoker_artisan()->get('queue:work')->getDefinition()->getOptions()),
            'unknown_commands' => array_values(array_diff($daemons = stoker_request()['daemons'] ?? [], array_filter($daemons, [stoker_artisan(), 'has']))),
            'commands' => array_values(array_filter($stoker_housekeeping, [stoker_artisan(), 'has'])),
        ];
    });
}
stoker_say($stoker_facts);
ini_set('memory_limit', '-1');
