<?php
// Finds, retries or deletes the failed jobs that the request's filter matches. It follows config.php and failed_rows.php.

// Equal on hosts that share the store.
function stoker_failed_store()
{
    $config = (array) config('queue.failed');
    if (stoker_failed_key()) {
        return stoker_table_address($config['database'] ?? null, $config['table'] ?? 'failed_jobs');
    }
    $where = app('queue.failer') instanceof Illuminate\Queue\Failed\FileFailedJobProvider
        ? [gethostname(), realpath($config['path'] ?? storage_path())]
        : [config('app.name'), $config['driver'] ?? '', $config['region'] ?? '', $config['table'] ?? ''];

    return substr(hash('sha256', json_encode($where)), 0, 16);
}

// By class and exception. Jobs come newest first, and one that would begin group 1001 is in none.
function stoker_failed_group(array &$groups, array $job)
{
    $exception = preg_match('/^[\w\\\\\x80-\xff]{1,200}(?=: | in |@|$)/', $job['exception'], $class) ? $class[0] : '';
    $key = "$job[job] $exception";
    if (isset($groups[$key]) || count($groups) < 1000) {
        $group = $groups[$key] ?? ['job' => $job['job'], 'exception' => $exception, 'count' => 0, 'first' => INF, 'last' => 0];
        if ($job['time'] <= $group['first']) {
            [$group['first'], $group['uuid']] = [$job['time'], $job['uuid']];
        }
        $groups[$key] = ['count' => $group['count'] + 1, 'last' => max($group['last'], $job['time'])] + $group;
    }
}

// Only a class or ids need every row. Otherwise a table counts for itself, and the groups get a tenth of the time.
function stoker_failed_find(array $filter, $limit, $seconds)
{
    $last = stoker_failed_key() ? (int) stoker_failed_table()->max('id') : 0;
    $readsAll = ! stoker_failed_key() || $filter['job'] !== null || $filter['ids'] !== null;
    $deadline = $readsAll ? INF : microtime(true) + $seconds / 10;
    [$read, $ids, $jobs, $groups, $classes] = [0, [], [], [], [[], []]];
    foreach ($readsAll || $limit ? stoker_failed_jobs($filter, $last, true) : [] as $job) {
        $last = stoker_failed_key() ? $last : max($last, (int) $job['time']); // Other stores have no ids that grow.
        $matches = (int) stoker_failed_is_class($filter['job'], $job['job']);
        if ($filter['job'] !== null && count($classes[$matches]) < 1000) {
            $classes[$matches][$job['job']] = $job['job'];
        }
        if ($matches) {
            $read++ < $limit && $jobs[] = $job;
            $filter['ids'] === null || $ids[] = $job['id'];
            $limit && stoker_failed_group($groups, $job);
        }
        if ($read >= $limit && microtime(true) > $deadline) {
            break;
        }
    }

    return [
        'store' => stoker_failed_store(),
        'kept' => stoker_keeps_failed_jobs(),
        'last' => $last,
        'count' => $readsAll ? $read : stoker_failed_query($filter)->where('id', '<=', $last)->count(),
        'read' => $read,
        'ids' => $ids,
        'jobs' => $jobs,
        'groups' => collect($groups)->sortByDesc('count')->take(max(20, $limit))->values()->all(),
        'classes' => array_values($classes[1]),
        'other_classes' => array_values($classes[0]),
    ];
}

// Oldest first, in lists of $size. Each other job gives an empty list, so that the caller can look at the time.
function stoker_failed_chunks(array $filter, $last, $size)
{
    $ids = [];
    foreach (stoker_failed_jobs($filter, $last, false) as $job) {
        $wasCounted = stoker_failed_key() || $job['time'] <= $last;
        $wasCounted && stoker_failed_is_class($filter['job'], $job['job']) && $ids[] = $job['id'];
        yield count($ids) === $size ? array_splice($ids, 0) : [];
    }
    if ($ids) {
        yield $ids;
    }
}

function stoker_failed_retry(array $ids)
{
    if (! app('queue.failer')->find($ids[0])) {
        return 0; // Somebody else was quicker; queue:retry would exit 0.
    }
    stoker_artisan()->call('queue:retry', ['id' => $ids], new Symfony\Component\Console\Output\NullOutput);

    return 1;
}

function stoker_failed_delete(array $ids)
{
    $horizon = 'Laravel\Horizon\Contracts\JobRepository';
    foreach (app()->bound($horizon) ? $ids : [] as $id) {
        app($horizon)->deleteFailed($id);
    }
    if ($key = stoker_failed_key()) {
        return stoker_failed_table()->whereIn($key, $ids)->delete();
    }

    return count(array_filter($ids, [app('queue.failer'), 'forget']));
}

// One job that cannot be retried does not hold up the rest. Time is only looked at between two steps, as a job that
// was pushed and not yet forgotten would later run twice.
function stoker_failed_change(array $request)
{
    $deadline = microtime(true) + $request['seconds'];
    $outcome = ['done' => 0, 'refused' => 0, 'left' => 0, 'causes' => []];
    $retry = $request['action'] === 'retry';
    foreach (stoker_failed_chunks($request['filter'], $request['last'], $retry ? 1 : 500) as $chunk) {
        if (microtime(true) > $deadline) {
            return ['left' => max(0, $request['count'] - $outcome['done'] - $outcome['refused'])] + $outcome;
        }
        try {
            $chunk && $outcome['done'] += $retry ? stoker_failed_retry($chunk) : stoker_failed_delete($chunk);
        } catch (Throwable $error) {
            $outcome['refused'] += count($chunk);
            $outcome['causes'] = array_slice(array_merge($outcome['causes'], ["$chunk[0]: ".stoker_cause($error)]), 0, 5);
        }
    }

    return $outcome;
}

$stoker_asked = stoker_request();
stoker_say($stoker_asked['action'] === 'find'
    ? ['found' => stoker_failed_find($stoker_asked['filter'], $stoker_asked['limit'], $stoker_asked['seconds'])]
    : ['outcome' => stoker_failed_change($stoker_asked)]);
