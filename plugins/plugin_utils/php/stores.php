<?php
// Whether the stores that the workers need answer. This comes last, as a store that is down may hang.

function stoker_probe($key, callable $probe)
{
    stoker_say(['stores' => [$key => ['error' => 'no answer within the time limit']]]);
    try {
        $facts = $probe() + ['error' => null];
    } catch (Throwable $error) {
        $facts = ['error' => strtok(get_class($error), "\0")];
    }
    stoker_say(['stores' => [$key => $facts]]);

    return ! $facts['error'] && empty($facts['missing_table']);
}

function stoker_is_sql(Illuminate\Database\Connection $database): bool
{
    return $database->getRawPdo() !== null;
}

function stoker_table($connection, $table)
{
    $database = app('db')->connection($connection);
    $exists = $database->getSchemaBuilder()->hasTable($table);
    if (! stoker_is_sql($database)) {
        return ['missing_table' => null];
    }

    return $exists ? ['missing_table' => null, 'refusal' => stoker_table_refusal($database, $table)] : ['missing_table' => $table];
}

// Touches no row. SQLite would wait for another writer, and that there is one is answer enough.
function stoker_table_refusal(Illuminate\Database\Connection $database, $table)
{
    $patience = $database->getDriverName() === 'sqlite' ? (int) $database->getPdo()->query('pragma busy_timeout')->fetchColumn() : null;
    try {
        $patience && $database->getPdo()->exec('pragma busy_timeout = 0');
        // On SQLite, which has no privileges, even that insert would write the table's sequence.
        $statement = $patience === null ? 'insert into %1$s select * from %1$s' : 'delete from %1$s';
        $database->affectingStatement(sprintf("$statement where 0 = 1", $database->getQueryGrammar()->wrapTable($table)));
    } catch (Throwable $error) {
        $message = ($error->getPrevious() ?: $error)->getMessage();
        if (preg_match('/read.?only/i', $message)) {
            return 'the database is read-only';
        }

        return preg_match('/denied/i', $message) ? 'its user may not write the table' : null;
    } finally {
        $patience && $database->getPdo()->exec("pragma busy_timeout = $patience");
    }

    return null;
}

// Redis judges RPUSHX as a write that needs memory, and then does nothing, as there is no such list.
function stoker_redis_refusal($redis)
{
    $reasons = [
        'OOM' => 'Redis is out of memory',
        'MISCONF' => 'Redis cannot save to its disk',
        'READONLY' => 'Redis is a read-only replica',
        'NOREPLICAS' => 'Redis has too few replicas',
    ];
    try {
        $redis->rpushx('queues:queue-workers-probe:notify', '1');
    } catch (Throwable $error) {
        $hangs = preg_match('/read error|reading line/', $error->getMessage());

        return $reasons[strtok($error->getMessage(), ' ')] ?? ($hangs ? 'Redis leaves a write unanswered' : null);
    }

    return null;
}

function stoker_jobs_table($connection)
{
    return app('queue')->connection($connection)->getDatabase()->table(config('queue.connections')[$connection]['table']);
}

// A package's driver may extend Laravel's DatabaseQueue, and keep its jobs in quite another way.
function stoker_is_table_queue(string $connection): bool
{
    $queue = app('queue')->connection($connection);

    return config('queue.connections')[$connection]['driver'] === 'database'
        && $queue instanceof Illuminate\Queue\DatabaseQueue && stoker_is_sql($queue->getDatabase());
}

function stoker_redis($name)
{
    $redis = app('redis')->connection($name);
    $redis->exists('queues:default');
    $facts = ['refusal' => stoker_redis_refusal($redis)];
    try {
        $memory = $redis->info('memory');
    } catch (Throwable $error) {
        return $facts; // A cluster or a hosted Redis may not tell.
    }
    $memory = $memory['Memory'] ?? $memory;
    $policy = $memory['maxmemory_policy'] ?? '';

    return $facts + ['eviction' => ! empty($memory['maxmemory']) && strpos($policy, 'allkeys') === 0 ? $policy : null];
}

// The connections that this boot's workers poll, by name.
function stoker_polled(array $facts)
{
    return array_unique(array_map(function ($name) use ($facts) {
        return $facts['connections']->{$name ?: $facts['default']}['first'] ?? ($name ?: $facts['default']);
    }, array_column(stoker_pollers($facts), 'connection')));
}

// An event does not know where it was defined. This is the line of the app's own code that is most like its command.
function stoker_defined_at($command, $pattern, array $taken)
{
    $best = ['file' => 'artisan', 'line' => 0];
    $most = 0;
    $base = realpath(base_path()).'/';
    foreach (get_included_files() as $path) {
        $file = substr($path, strlen($base));
        if (strpos($path, $base) !== 0 || preg_match('~^(vendor|config|bootstrap/cache)/~', $file)) {
            continue;
        }
        foreach (preg_grep($pattern, @file($path) ?: []) as $index => $text) {
            $location = ['file' => $file, 'line' => $index + 1];
            $likeness = count(array_intersect(preg_split('/[^\w:.-]+/', $command), preg_split('/[^\w:.-]+/', $text)));
            $likeness += in_array($location, $taken, true) ? 0 : 0.5;
            if ($likeness > $most && ! preg_match('~^\s*(//|#|/?\*|use )~', $text)) {
                [$best, $most] = [$location, $likeness];
            }
        }
    }

    return $best;
}

// The commands may hold secrets, so they are told only on request, to a caller that keeps them on the server.
function stoker_scheduled_workers()
{
    $pattern = '/\bqueue:(work|listen)\b|\bhorizon:work\b|[\s\'"]horizon([\s\'"]|$)|\bWorkCommand\b/';
    $workers = $taken = [];
    foreach (app(Illuminate\Console\Scheduling\Schedule::class)->events() as $event) {
        if (preg_match($pattern, (string) $event->command) && $event->runsInEnvironment(app()->environment())) {
            $taken[] = $location = stoker_defined_at($event->command, $pattern, $taken);
            $workers[] = $location + ['command' => $event->command, 'overlaps' => ! $event->withoutOverlapping];
        }
    }

    return $workers;
}

stoker_say(['unwritable_logs' => stoker_unwritable_logs()]);

// The schedule and maintenance mode come first, so that a store which they do not need cannot hide them.
try {
    if ($stoker_booted) {
        stoker_say(['scheduled' => stoker_scheduled($stoker_housekeeping)]);
        empty(stoker_request()['tasks']) || stoker_say(['tasks' => (object) stoker_task_facts()]);
        if (! empty(stoker_request()['schedule'])) {
            stoker_say(['scheduled_workers' => stoker_scheduled_workers()]);
        }
    }
} catch (Throwable $error) {
    $stoker_kind = empty(stoker_request()['tasks']) ? 'error' : 'schedule_error';
    stoker_say([stoker_is_outage($error) ? 'outage' : $stoker_kind => stoker_cause($error)]);
}

stoker_probe('cache', function () {
    stoker_say(['maintenance' => app()->isDownForMaintenance()]);
    $store = (array) config('cache.stores.'.config('cache.default'));
    if (($store['driver'] ?? '') === 'database') {
        return stoker_table($store['connection'] ?? null, $store['table'] ?? 'cache');
    }
    app('cache')->store()->get('illuminate:queue:restart');

    return ($store['driver'] ?? '') === 'redis' ? ['refusal' => stoker_redis_refusal(app('redis')->connection($store['connection'] ?? null))] : [];
});

$stoker_answers = [];
foreach (stoker_polled($stoker_facts) as $stoker_name) {
    $stoker_config = config('queue.connections')[$stoker_name] ?? [];
    if (in_array($stoker_config['driver'] ?? '', ['database', 'redis'], true)) {
        $stoker_answers[$stoker_name] = stoker_probe("queue:$stoker_name", function () use ($stoker_config) {
            $connection = $stoker_config['connection'] ?? null;

            return $stoker_config['driver'] === 'redis' ? stoker_redis($connection) : stoker_table($connection, $stoker_config['table'] ?? 'jobs');
        });
    }
}

stoker_say(['redis' => (object) stoker_redis_facts((array) $stoker_facts['connections'])]);

if (strpos((string) config('queue.failed.driver', 'database'), 'database') === 0 && config('queue.failed.table')) {
    stoker_probe('failed', function () {
        return stoker_table(config('queue.failed.database'), config('queue.failed.table'));
    });
}

if ($stoker_limits = stoker_request()['payloads'] ?? null) {
    $stoker_answering = array_map('strval', array_keys(array_filter($stoker_answers)));
    stoker_say(['waiting' => stoker_waiting_jobs($stoker_facts, $stoker_answering, ...$stoker_limits)]);
}
