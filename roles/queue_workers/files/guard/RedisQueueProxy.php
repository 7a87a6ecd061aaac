<?php

namespace Stoker\Guard;

// A Proxy of a Redis queue that is also of the queue's own class, as a job's code can ask for it. RedisReservation
// gives that class the name AppsRedisQueue.
final class RedisQueueProxy extends AppsRedisQueue
{
    /** @var Proxy */
    public $proxy;

    /**
     * @param string $queue
     * @param object $job
     */
    public function deleteReserved($queue, $job): void
    {
        $this->proxy->deleteReserved($queue, $job);
    }

    /**
     * @param string $queue
     * @param object $job
     * @param mixed $delay
     */
    public function deleteAndRelease($queue, $job, $delay): void
    {
        $this->proxy->deleteAndRelease($queue, $job, $delay);
    }
}
