<?php

namespace Stoker\Guard;

use Illuminate\Queue\Worker;

// The first queue:restart after the link has moved asks workers to leave the old release. One that has already followed
// that deploy stays, unless its config has changed since it started.
final class RestartSignal
{
    private const KEY = 'illuminate:queue:restart';

    /** @var int */
    private $movedAt;

    /** @var Release */
    private $release;

    /** @var mixed[] the time of the last restart as the worker first saw it, and then that of the deploy's own */
    private $times = [];

    public function __construct(int $movedAt, Release $release)
    {
        [$this->movedAt, $this->release] = [$movedAt, $release];
    }

    public static function filter(Worker $worker, Release $release): void
    {
        $signal = new self((int) getenv('QUEUE_WORKERS_DEPLOYED'), $release);
        if (time() - $signal->movedAt > Facts::HOOK_WITHIN || ! $cache = Objects::get($worker, 'cache')) {
            return;
        }
        Objects::set($worker, 'cache', new Proxy(function (string $method, array $arguments) use ($cache, $signal) {
            $value = $cache->$method(...$arguments);

            return $method === 'get' && $arguments[0] === self::KEY ? $signal->toShow($value) : $value;
        }));
    }

    /**
     * @param mixed $time of the last restart
     * @return mixed
     */
    public function toShow($time)
    {
        if (! $this->times || (count($this->times) === 1 && $this->isOfDeploy($time))) {
            $this->times[] = $time;
        }

        return $time === end($this->times) ? $this->times[0] : $time;
    }

    /** @param mixed $time */
    private function isOfDeploy($time): bool
    {
        $delay = (int) $time - $this->movedAt;
        $isFirst = (int) $this->times[0] < $this->movedAt && $delay >= 0;
        if (! $isFirst || $delay > Facts::HOOK_WITHIN || ! $this->release->isCurrent()) {
            return false;
        }
        $changed = max(@filemtime(app()->environmentFilePath()) ?: 0, @filemtime(app()->getCachedConfigPath()) ?: 0);

        return $changed < ($_SERVER['REQUEST_TIME'] ?? 0);
    }
}
