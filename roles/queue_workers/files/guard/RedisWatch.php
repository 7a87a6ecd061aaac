<?php

namespace Stoker\Guard;

use RuntimeException;

// Reads each queue's list and its first delayed and reserved job, and then waits until Redis tells of a change.
final class RedisWatch extends Watch
{
    private const TRUSTED_FOR = 15; // seconds. A connection that was cut on the way is as silent as an idle queue.

    /** @var array<string, mixed> */
    private $description;

    /** @var RedisSocket|null */
    private $socket;

    /** @var float on the wall clock, when the next job is ready */
    private $due = INF;

    /** @var float */
    private $asked = -INF;

    /** @param array<string, mixed> $description */
    public function __construct(array $description)
    {
        $this->description = $description;
    }

    public function look(float $since): float
    {
        if (! $this->socket || $this->socket->hasNews() || Clock::now() - $this->asked >= self::TRUSTED_FOR) {
            [$this->due, $this->asked] = [$this->nextDue(), Clock::now()];
        }
        if (($left = $this->due - microtime(true)) <= 0) {
            return self::READY;
        }

        return $this->socket->hasNews() ? 0.001 : min($left, self::TRUSTED_FOR);
    }

    public function pollEvery(): float
    {
        return Facts::IDLE_POLL;
    }

    public function news()
    {
        return $this->socket ? $this->socket->stream : null;
    }

    private function nextDue(): float
    {
        $commands = [];
        foreach ($this->description['queues'] as $key) {
            $commands[] = ['LLEN', $key];
            foreach ($this->description['retry_after'] === null ? ['delayed'] : ['delayed', 'reserved'] as $set) {
                $commands[] = ['ZRANGE', "$key:$set", 0, 0, 'WITHSCORES'];
            }
        }

        return min(array_map(function ($answer): float {
            return is_array($answer) ? ceil((float) ($answer[0][1] ?? INF)) : ($answer ? 0 : INF);
        }, $this->ask($commands)));
    }

    /**
     * @param array<int, array<int, string|int>> $commands
     * @return mixed[]
     */
    private function ask(array $commands): array
    {
        [$socket, $this->socket] = [$this->socket, null];
        try {
            $answers = $socket ? $socket->ask($commands) : null;
        } catch (RuntimeException $closedAsIdle) {
            $answers = null;
        }
        $answers = $answers ?? ($socket = new RedisSocket($this->description['server']))->ask($commands);
        $this->socket = $socket;

        return $answers;
    }
}
