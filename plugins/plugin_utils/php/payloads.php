<?php

// The classes that waiting jobs need and this release lacks. No payload is unserialised, and only names leave.

const STOKER_PAGE = 100;
const STOKER_MOST_MISSING = 100;
const STOKER_MODEL = 'Illuminate\Contracts\Database\ModelIdentifier';

// The displayName of these is the class that they stand for, and it is readable even if the job is encrypted.
const STOKER_WRAPPERS = [
    'Illuminate\Broadcasting\BroadcastEvent',
    'Illuminate\Events\CallQueuedListener',
    'Illuminate\Mail\SendQueuedMailable',
    'Illuminate\Notifications\SendQueuedNotifications',
];

// The classes in serialised text: of its objects, its enums, its models and its chained jobs.
// Strings are stepped over by their length, so that a job's data is never taken for a class.
function stoker_serialised_classes(string $text): array
{
    [$classes, $at, $previous, $inChain] = [[], 0, '', false];
    while (preg_match('/(i:\d+;)?([OCEs]):(\d{1,9}):"/', $text, $token, PREG_OFFSET_CAPTURE, $at)) {
        $start = $token[0][1] + strlen($token[0][0]);
        $at = $start + (int) $token[3][0];
        $value = (string) substr($text, $start, $at - $start);
        $inChain = $token[1][0] && ($inChain || $previous === 'chained');
        if ($token[2][0] !== 's') {
            $classes[] = explode(':', $value)[0];
        } elseif ($inChain) {
            array_push($classes, ...stoker_serialised_classes($value));
        }
        if ($value === STOKER_MODEL && preg_match('/\G":\d+:\{s:5:"class";s:\d+:"([^"]+)"/', $text, $model, 0, $at)) {
            $classes[] = Illuminate\Database\Eloquent\Relations\Relation::getMorphedModel($model[1]) ?? $model[1];
        }
        $previous = $value;
    }

    return $classes;
}

function stoker_payload_classes(string $json): array
{
    $payload = json_decode($json, true);
    $handler = $payload['job'] ?? null;
    if (! is_string($handler)) {
        return [];
    }
    $classes = [explode('@', $handler)[0]];
    $data = $payload['data'] ?? null;
    if (is_string($data['commandName'] ?? null) && is_string($data['command'] ?? null)) {
        $wrapped = in_array($data['commandName'], STOKER_WRAPPERS, true) ? $payload['displayName'] ?? '' : '';
        array_push($classes, $data['commandName'], $wrapped, ...stoker_serialised_classes($data['command']));
    }

    return array_unique(preg_grep('/^[\w\\\\]{1,250}$/uD', array_filter($classes, 'is_string')) ?: []);
}

function stoker_lacks_class(string $name): bool
{
    static $known = [];

    return $known[$name] = $known[$name] ?? stoker_load($name, function (string $name): bool {
        return ! class_exists($name) && ! app()->bound($name);
    });
}

// Pages of payloads. A table holds ready, delayed and reserved jobs alike.
function stoker_table_pages(string $connection, string $queue): Generator
{
    $last = 0;
    do {
        $rows = stoker_jobs_table($connection)->where('queue', $queue)->where('id', '>', $last)
            ->orderBy('id')->limit(STOKER_PAGE)->pluck('payload', 'id')->all();
        $last = array_key_last($rows);
        yield $rows;
    } while (count($rows) === STOKER_PAGE);
}

// Through Lua, as a client's serializer would change what it reads.
function stoker_redis_pages(object $redis, string $command, string $key): Generator
{
    $script = "return redis.call('$command', KEYS[1], ARGV[1], ARGV[2])";
    $first = 0;
    do {
        $page = $redis->eval($script, 1, $key, $first, $first + STOKER_PAGE - 1);
        $first += STOKER_PAGE;
        yield $page;
    } while (count($page) === STOKER_PAGE);
}

// A source of pages for each table queue, list and sorted set that this boot's workers poll.
function stoker_payload_sources(array $facts, array $answering): array
{
    $sources = [];
    foreach (stoker_polled_queues($facts) as ['popped' => $connection, 'name' => $name]) {
        if (! in_array($connection, $answering, true)) {
            continue;
        }
        $queue = app('queue')->connection($connection);
        $store = $facts['connections']->{$connection}['store'];
        if (stoker_is_table_queue($connection)) {
            $sources["$store:$name"] = stoker_table_pages($connection, $queue->getQueue($name));
        } elseif ($queue instanceof Illuminate\Queue\RedisQueue) {
            $key = stoker_queue_key($queue, $name);
            foreach ([$key => 'lrange', "$key:delayed" => 'zrange', "$key:reserved" => 'zrange'] as $each => $command) {
                $sources["$store:$each"] = stoker_redis_pages($queue->getConnection(), $command, $each);
            }
        }
    }

    return array_values($sources);
}

// The sources take turns, so that one huge queue hides no other. It ends after $most jobs or $seconds.
function stoker_waiting_jobs(array $facts, array $answering, int $most, float $seconds): array
{
    [$missing, $read, $complete, $deadline] = [[], 0, false, microtime(true) + $seconds];
    set_error_handler(function (): bool {
        return true; // A stale class map warns of the very file that is gone.
    });
    try {
        $sources = stoker_payload_sources($facts, $answering);
        while ($sources && $read < $most && microtime(true) < $deadline) {
            $source = array_shift($sources);
            foreach ($source->current() as $payload) {
                $read++;
                foreach (array_filter(stoker_payload_classes($payload), 'stoker_lacks_class') as $class) {
                    $missing[$class] = ($missing[$class] ?? 0) + 1;
                }
            }
            $source->next();
            $sources = $source->valid() ? array_merge($sources, [$source]) : $sources;
        }
        $complete = ! $sources;
    } catch (Throwable $error) {
        // What was read still counts, and the answer says that it is not all.
    }
    restore_error_handler();
    arsort($missing);
    $missing = (object) array_slice($missing, 0, STOKER_MOST_MISSING, true);

    return ['missing' => $missing, 'read' => $read, 'complete' => $complete];
}
