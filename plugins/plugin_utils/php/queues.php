<?php
// The state of the queues that this boot's workers poll, and of any other that holds jobs.
// It follows config.php, stores.php, pauses.php and failer.php. Only times, counts and hashes leave the store.

const STOKER_MOST_QUEUES = 2000;

// Returns the number of jobs, the number that are ready, since when the first has been, and marks.
// A job that was released or delayed has waited for less than its age, so only a first attempt tells the time.
// Where no job does, as before Laravel 12, the marks let a later look see which of them still wait.
const STOKER_READ_LIST = <<<'LUA'
local now, ready, since, marks = tonumber(ARGV[1]), redis.call('llen', KEYS[1]), 0, {}
for _, job in ipairs(redis.call('lrange', KEYS[1], 0, 19)) do
    local created = job:match('"createdAt":(%d+)')
    if not created and not job:find('\\"delay\\";[^N]') then created = job:match('"pushedAt":"(%d+)') end
    if created and job:find('"attempts":0[,}]') then
        since = created + (job:match('"delay":(%d+)') or 0)
        break
    end
end
if since == 0 then
    for index, job in ipairs(redis.call('lrange', KEYS[1], 0, 299)) do marks[index] = redis.sha1hex(job):sub(1, 8) end
end
local size = ready
for index = 2, 3 do -- with no worker, nobody moves these to the list when their time comes
    local first = tonumber(redis.call('zrange', KEYS[index], 0, 0, 'withscores')[2])
    if first and first <= now and #marks == 0 and (since == 0 or first < since) then since = first end
    size, ready = size + redis.call('zcard', KEYS[index]), ready + redis.call('zcount', KEYS[index], '-inf', now)
end
return {size, ready, since, table.concat(marks, ' ')}
LUA;

// One step of a SCAN. KEYS[1] is "queues:" with the client's prefix.
const STOKER_SCAN = <<<'LUA'
local found = redis.call('scan', ARGV[1], 'match', KEYS[1]:gsub('[%*%?%[%]\\]', '\\%0') .. '*', 'count', 2000)
local answer = {found[1]}
for _, key in ipairs(found[2]) do
    local kind, name = redis.call('type', key).ok, key:sub(#KEYS[1] + 1)
    if kind == 'zset' then name = name:match('(.*):delayed$') or name:match('(.*):reserved$') end
    if name and (kind == 'zset' or kind == 'list' and not name:find(':notify$')) then answer[#answer + 1] = name end
end
return answer
LUA;

// The number of jobs in each queue of a table. This reads only the index on its queue column.
function stoker_table_sizes($connection)
{
    static $known = [];

    return $known[$connection] = $known[$connection] ?? stoker_jobs_table($connection)
        ->select('queue')->selectRaw('count(*) as jobs')->groupBy('queue')->limit(10 * STOKER_MOST_QUEUES)->pluck('jobs', 'queue')->all();
}

// Workers take rows in the order of their ids, so the first hundred that are ready stand for all.
function stoker_read_table($connection, $name)
{
    static $queries = [];
    $first = $queries[$connection] = $queries[$connection] ?? stoker_jobs_table($connection)
        ->select('available_at')->where('queue', '')->whereNull('reserved_at')->where('available_at', '<=', 0)->orderBy('id')->limit(100)->toSql();
    $size = (int) (stoker_table_sizes($connection)[$name] ?? 0);
    $sql = "select min(available_at) as since from ($first) first_jobs";
    $since = $size ? app('queue')->connection($connection)->getDatabase()->selectOne($sql, [$name, time()])->since : null;

    return ['size' => $size, 'since' => $since === null ? null : (int) $since];
}

function stoker_read_list($queue, $key)
{
    [$size, $ready, $since, $marks] = $queue->getConnection()->eval(STOKER_READ_LIST, 3, $key, "$key:delayed", "$key:reserved", time());

    return ['size' => $size, 'since' => $since ?: null, 'marks' => $ready ? array_values(array_filter(explode(' ', $marks))) : []];
}

// $stored: the name is one found in the store, which Queue::forward() and a cluster's braces must not change again.
function stoker_read_queue($connection, $name, $stored = false)
{
    $queue = app('queue')->connection($connection);
    if (stoker_is_table_queue($connection)) {
        return stoker_read_table($connection, $stored ? $name : $queue->getQueue($name));
    }
    if ($queue instanceof Illuminate\Queue\RedisQueue) {
        return stoker_read_list($queue, $stored ? "queues:$name" : stoker_queue_key($queue, $name));
    }
    try {
        $since = method_exists($queue, 'creationTimeOfOldestPendingJob') ? (int) $queue->creationTimeOfOldestPendingJob($name) : null;
    } catch (Throwable $error) {
        $since = null; // A driver may inherit this method from one that it does not resemble. size() tells if the store is down.
    }

    return ['size' => (int) $queue->size($name), 'since' => $since ? (int) $since : null];
}

function stoker_read_polled(array $queues)
{
    [$down, $readings] = [[], []]; // A connection that failed slowly would do so again for each of its queues.
    foreach ($queues as $key => $queue) {
        try {
            $reading = $down[$queue['popped']] ?? stoker_read_queue($queue['popped'], $queue['name']) + ['paused' => stoker_paused($queue)];
        } catch (Throwable $error) {
            $reading = $down[$queue['popped']] = ['error' => get_class($error)];
        }
        stoker_say(['queues' => [$key => $reading]]);
    }

    return array_keys($down);
}

// The names of the queues in a connection's store. A Redis is scanned in short steps, and only through 200,000 keys.
function stoker_queue_names($connection, array $facts)
{
    if ($facts['driver'] === 'database') {
        return array_keys(stoker_table_sizes($connection));
    }
    $names = array_merge([$facts['queue']], array_filter(array_column($GLOBALS['stoker_routes'] ?? [], 'queue')));
    $redis = app('queue')->connection($connection)->getConnection();
    for ([$cursor, $steps] = ['0', $facts['cluster'] ? 0 : 100]; $steps-- > 0 && count($names) < 3 * STOKER_MOST_QUEUES;) {
        $found = $redis->eval(STOKER_SCAN, 1, 'queues:', $cursor);
        $cursor = array_shift($found);
        $names = array_merge($names, $found);
        $steps = $cursor === '0' ? 0 : $steps;
    }

    return $names;
}

// A connection that no worker polls may be a stock one with no store behind it, so its errors are no news.
function stoker_find_others(array $facts, array $polled, array $down)
{
    $connections = (array) $facts['connections'];
    [$stores, $seen, $found] = [[], [], []];
    foreach ($polled as $queue) {
        $seen[$connections[$queue['popped']]['store'] ?? ''][$queue['name']] = true;
    }
    foreach (array_merge([$facts['default']], array_column($polled, 'popped'), array_keys($connections)) as $name) {
        if (isset($connections[$name]['store'])) {
            $stores[$connections[$name]['store']][$name] = $connections[$name]['queue'];
        }
    }
    ini_set('default_socket_timeout', '1');
    foreach ($stores as $store => $defaults) {
        $first = (string) key($defaults);
        try {
            foreach (array_intersect(array_keys($defaults), $down) ? [] : array_unique(stoker_queue_names($first, $connections[$first])) as $name) {
                $name = (string) $name;
                if (! isset($seen[$store][$name]) && count($found) < STOKER_MOST_QUEUES && ($reading = stoker_read_queue($first, $name, true))['size']) {
                    $connection = (string) (array_search($name, $defaults, true) ?: $first);
                    $found["$connection:$name"] = $reading + ['connection' => $connection, 'name' => $name];
                }
            }
        } catch (Throwable $error) {
        }
    }
    stoker_say(['other_queues' => (object) $found]);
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

$stoker_polled = stoker_polled_queues($stoker_facts);
$stoker_down = stoker_read_polled($stoker_polled);

try {
    stoker_say(['failed' => stoker_failed_counts($stoker_facts)]);
} catch (Throwable $error) {
    stoker_say(['failed' => null]); // stores.php tells why.
}

if (stoker_request()['jobs']) {
    stoker_say(['schedule_paused' => stoker_schedule_paused()]);
    stoker_find_others($stoker_facts, $stoker_polled, $stoker_down);
}
