<?php

namespace Stoker\Guard;

// Tells when some queues have a job that is ready. It takes no job and writes nothing to the store. It needs no
// Laravel either, so an idle worker and a lookout use the same one. Watches describes it.
abstract class Watch
{
    public const READY = 0.0;

    /** @param array<string, mixed> $description */
    public static function of(array $description, ?callable $database = null): self
    {
        return $description['driver'] === 'redis'
            ? new RedisWatch($description)
            : new DatabaseWatch($description, $database);
    }

    /**
     * READY, or else the seconds until the next look. This throws if the store does not answer.
     *
     * @param float $since on the Clock. What was seen before then does not count.
     */
    abstract public function look(float $since): float;

    // The seconds between the ordinary polls of the worker that watches.
    abstract public function pollEvery(): float;

    /** @return resource|null what becomes readable when an earlier look is due */
    abstract public function news();

    /**
     * Sleeps. A signal ends that, and so does something to read.
     *
     * @param resource|null $stream
     */
    public static function nap(float $seconds, $stream): void
    {
        [$read, $none, $microseconds] = [[$stream], null, (int) ceil(max(0, $seconds) * 1e6)];
        if (! $stream) {
            usleep($microseconds);
        } elseif (@stream_select($read, $none, $none, 0, $microseconds) === false) {
            usleep(min($microseconds, 20000)); // It also fails, each time, in a process with over 1024 open files.
        }
    }
}
