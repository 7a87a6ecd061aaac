<?php

use Illuminate\Queue\Connectors\ConnectorInterface;
use Illuminate\Queue\DatabaseQueue;
use Illuminate\Queue\Jobs\Job;
use Illuminate\Support\Facades\Queue;

config([
    'queue.connections.blocking' => ['queue' => 'blocking', 'block_for' => 2] + config('queue.connections.redis'),
    'queue.connections.stand-in' => ['driver' => 'stand-in', 'queue' => 'stand-in'] + config('queue.connections.database'),
]);

if (method_exists(app('queue'), 'forward')) {
    Queue::forward('forwarded', 'default');
}

// A stand-in for a driver such as beanstalkd: it keeps its jobs in the database, but they are of a class of its own.
Queue::extend('stand-in', fn () => new class implements ConnectorInterface
{
    public function connect(array $config)
    {
        return new class(app('db')->connection(), $config['table'], $config['queue'], $config['retry_after']) extends DatabaseQueue
        {
            public function pop($queue = null)
            {
                return ($job = parent::pop($queue)) ? new class($job) extends Job implements Illuminate\Contracts\Queue\Job
                {
                    public function __construct(private Job $inner)
                    {
                        [$this->container, $this->connectionName, $this->queue] = [app(), $inner->getConnectionName(), $inner->getQueue()];
                    }

                    public function getJobId()
                    {
                        return $this->inner->getJobId();
                    }

                    public function getRawBody()
                    {
                        return $this->inner->getRawBody();
                    }

                    public function attempts()
                    {
                        return $this->inner->attempts();
                    }

                    public function release($delay = 0)
                    {
                        parent::release($delay);
                        $this->inner->release($delay);
                    }

                    public function delete()
                    {
                        parent::delete();
                        $this->inner->delete();
                    }
                } : null;
            }
        };
    }
});

// What a test wants of a release's workers.
if (array_intersect(['queue:work', 'horizon:work'], $_SERVER['argv']) && file_exists(base_path('worker.php'))) {
    require base_path('worker.php');
}
