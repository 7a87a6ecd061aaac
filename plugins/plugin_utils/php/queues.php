<?php
// The state of the queues that this boot's workers poll. It follows config.php and failer.php.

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

function stoker_waiting_since($connection, $name)
{
    $queue = app('queue')->connection($connection);
    if (method_exists($queue, 'creationTimeOfOldestPendingJob')) {
        return $queue->creationTimeOfOldestPendingJob($name);
    }
    if (! $queue instanceof Illuminate\Queue\DatabaseQueue) {
        return null;
    }

    return $queue->getDatabase()->table(config('queue.connections')[$connection]['table'])
        ->where('queue', $name)->whereNull('reserved_at')->where('available_at', '<=', time())->min('available_at');
}

// Horizon names a supervisor HOST-TOKEN:NAME.
function stoker_horizon_paused($supervisor)
{
    $repository = 'Laravel\Horizon\Contracts\SupervisorRepository';
    if ($supervisor === null || ! app()->bound($repository)) {
        return false;
    }
    $pattern = '/^'.preg_quote(Laravel\Horizon\MasterSupervisor::basename(), '/').'-\w{4}:'.preg_quote($supervisor, '/').'$/';

    return collect(app($repository)->all())->contains(function ($found) use ($pattern) {
        return $found->status === 'paused' && preg_match($pattern, $found->name);
    });
}

function stoker_paused(array $queue)
{
    try {
        return (method_exists(app('queue'), 'isPaused') && app('queue')->isPaused($queue['named'], $queue['name']))
            || stoker_horizon_paused($queue['supervisor']);
    } catch (Throwable $error) {
        return null; // The cache is down, which stores.php tells.
    }
}

function stoker_read_queues(array $queues)
{
    $down = []; // A connection that failed slowly would do so again for each of its queues.
    foreach ($queues as $key => $queue) {
        try {
            $reading = $down[$queue['popped']] ?? [
                'size' => (int) app('queue')->connection($queue['popped'])->size($queue['name']),
                'oldest' => ($since = stoker_waiting_since($queue['popped'], $queue['name'])) ? max(0, time() - (int) $since) : null,
                'paused' => stoker_paused($queue),
            ];
        } catch (Throwable $error) {
            $reading = $down[$queue['popped']] = ['error' => get_class($error)];
        }
        stoker_say(['queues' => [$key => $reading]]);
    }
}

// Other stores than a table or a file would have to send every job.
function stoker_failed_counts(array $facts)
{
    if (stoker_failed_key()) {
        $groups = stoker_failed_table()->select('connection', 'queue')->selectRaw('count(*) as jobs')->groupBy('connection', 'queue')->get();
    } elseif (app('queue.failer') instanceof Illuminate\Queue\Failed\FileFailedJobProvider) {
        $groups = app('queue.failer')->all();
    } else {
        return null;
    }
    $counts = [];
    foreach ($groups as $group) {
        $key = ($facts['connections']->{$group->connection}['first'] ?? $group->connection).":$group->queue";
        $counts[$key] = ($counts[$key] ?? 0) + (int) ($group->jobs ?? 1);
    }

    return (object) $counts;
}

stoker_read_queues(stoker_polled_queues($stoker_facts));

try {
    stoker_say(['failed' => stoker_failed_counts($stoker_facts)]);
} catch (Throwable $error) {
    stoker_say(['failed' => null]); // stores.php tells why.
}
