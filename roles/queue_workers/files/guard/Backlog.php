<?php

namespace Stoker\Guard;

// Counts the jobs that wait for an elastic program's worker, so that the watchdog can wake as many spares.
class Backlog
{
    const MOST = 200;
    const EVERY = 0.25;
    const EVERY_REMOTE = 2; // each count is a request to a service such as SQS

    private $queues;

    private $next = 0;

    public function __construct($queues)
    {
        $this->queues = explode(',', $queues);
    }

    // The fields for the record; none if it has counted lately, or has no spares.
    public function count($job)
    {
        if (($now = Clock::now()) < $this->next) {
            return [];
        }
        $this->next = $now + (Reservation::isSupported($job) ? self::EVERY : self::EVERY_REMOTE);
        if (! (new Limits())->isElastic) {
            return [];
        }
        $queue = app('queue')->connection($job->getConnectionName());
        $waiting = 0;
        foreach ($this->queues as $name) {
            $waiting += $waiting < self::MOST ? (int) self::ready($queue, $name, Reservation::isSupported($job)) : 0;
        }

        return ['waiting' => min($waiting, self::MOST), 'counted' => $now];
    }

    private static function ready($queue, $name, $known)
    {
        if ($known && $queue instanceof \Illuminate\Queue\RedisQueue) {
            return $queue->getConnection()->llen(stoker_queue_key($queue, $name));
        }
        if ($known && $queue instanceof \Illuminate\Queue\DatabaseQueue) {
            return DatabaseReservation::table($queue)->useWritePdo()->where('queue', $queue->getQueue($name))->whereNull('reserved_at')
                ->where('available_at', '<=', time())->limit(self::MOST)->pluck('id')->count();
        }

        return method_exists($queue, 'pendingSize') ? $queue->pendingSize($name) : $queue->size($name);
    }
}
