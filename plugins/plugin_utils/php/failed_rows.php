<?php

// Reads the failed jobs that a filter matches, a page at a time and without their data. It follows failer.php.

function stoker_failed_query(array $filter): Illuminate\Database\Query\Builder
{
    [$query, $key] = [stoker_failed_table(), stoker_failed_key()];
    if ($filter['ids'] !== null) {
        // MySQL would take '5x' for 5.
        $query->whereIn($key, $key === 'id' ? preg_grep('/^[1-9]\d{0,17}$/', $filter['ids']) : $filter['ids']);
    }
    foreach (['<' => $filter['before'], '>=' => $filter['after']] as $operator => $time) {
        $time === null || $query->where('failed_at', $operator, date('Y-m-d H:i:s', $time));
    }
    foreach (stoker_failed_places($filter) as $places) {
        $query->where(function ($any) use ($places): void {
            foreach ($places as $place) {
                $any->orWhere(function ($all) use ($place): void {
                    $all->where($place);
                });
            }
        });
    }

    return $query;
}

/** @return array<array<array<string, string>>> A job must be in one place of each list. */
function stoker_failed_places(array $filter): array
{
    $place = function (array $pair): array {
        return ['connection' => $pair[0], 'queue' => $pair[1]];
    };
    $lists = $filter['queue_keys'] === null ? [] : [array_map($place, $filter['queue_keys'])];
    if ($filter['queue'] !== null) {
        $parts = explode(':', $filter['queue'], 2);
        $lists[] = array_merge([['queue' => $filter['queue']]], isset($parts[1]) ? [$place($parts)] : []);
    }

    return $lists;
}

// The same filter, for a store that can only give all of its jobs.
function stoker_failed_matches(array $filter, object $job): bool
{
    $own = [['queue' => $job->queue], ['connection' => $job->connection, 'queue' => $job->queue]];
    foreach (stoker_failed_places($filter) as $places) {
        if (! in_array($own[0], $places, true) && ! in_array($own[1], $places, true)) {
            return false;
        }
    }
    $time = stoker_failed_time($job);

    return ($filter['ids'] === null || in_array((string) $job->id, $filter['ids'], true))
        && $time < ($filter['before'] ?? INF) && $time >= ($filter['after'] ?? 0);
}

// A job that is retried and fails again gets a row after $last, so no run takes it twice.
function stoker_failed_jobs(array $filter, int $last, bool $newestFirst): Generator
{
    if (! $key = stoker_failed_key()) {
        $jobs = collect(app('queue.failer')->all());
        foreach ($newestFirst ? $jobs : $jobs->reverse() as $job) {
            if (stoker_failed_matches($filter, (object) $job)) {
                yield stoker_failed_job((object) $job, 'id');
            }
        }

        return;
    }
    $query = stoker_failed_query($filter)->select(array_unique(['id', $key, 'connection', 'queue', 'failed_at']));
    $driver = $query->getConnection()->getDriverName();
    $start = ['sqlsrv' => 'substring(%s', 'pgsql' => 'substr(%s::text'][$driver] ?? 'substr(%s';
    foreach (['payload' => 400, 'exception' => 4000] as $column => $length) {
        $query->selectRaw(sprintf("$start, 1, $length) as %1\$s", $query->getGrammar()->wrap($column)));
    }
    $query->orderBy('id', $newestFirst ? 'desc' : 'asc')->limit(1000);
    // One bound: with two, PostgreSQL may expect few rows, and sort all that are left for each page.
    [$beyond, $id] = $newestFirst ? ['<', $last + 1] : ['>', 0];
    while ($rows = (clone $query)->where('id', $beyond, $id)->get()->all()) {
        foreach ($rows as $row) {
            if (($id = $row->id) > $last) {
                return;
            }
            yield stoker_failed_job($row, $key);
        }
    }
}

// Laravel writes it in the app's time zone.
function stoker_failed_time(object $job): int
{
    return max(0, (int) strtotime((string) $job->failed_at));
}

// A payload holds the job's data, so only its class and uuid are told. Any producer may have written it.
function stoker_failed_job(object $row, string $key): array
{
    $usual = preg_match('/^\{("uuid":"[^"]*",)?"displayName":"([^"\\\\]|\\\\.)+"/', (string) $row->payload, $start);
    $payload = json_decode($usual ? "$start[0]}" : (string) $row->payload, true);
    if ($payload === null && stoker_failed_key()) {
        $payload = json_decode((string) stoker_failed_table()->where('id', $row->id)->value('payload'), true);
    }
    $payload = (array) $payload;
    $names = [$payload['displayName'] ?? null, $payload['data']['commandName'] ?? null, $payload['job'] ?? null];
    $uuids = [$payload['uuid'] ?? null, $row->uuid ?? null];

    return [
        'id' => (string) $row->$key,
        'uuid' => substr((string) current(array_filter($uuids, 'is_string')), 0, 64),
        'time' => stoker_failed_time($row),
        'connection' => (string) $row->connection,
        'queue' => (string) $row->queue,
        'job' => substr((string) current(array_filter($names, 'is_string')), 0, 500),
        'exception' => substr((string) strtok((string) $row->exception, "\n"), 0, 4000),
    ];
}

// As is_class() in model/search.py.
function stoker_failed_is_class(?string $wanted, string $job): bool
{
    if ($wanted === null) {
        return true;
    }
    $parts = explode('\\', ltrim(strtr(mb_strtolower($job), '/', '\\'), '\\'));

    return in_array(mb_strtolower($wanted), [implode('\\', $parts), end($parts), implode('', $parts)], true);
}
