<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\CallQueuedHandler;
use Throwable;

// Laravel's handler of a job, with each of its steps done once. A job that another runs by itself passes through.
final class Handler extends CallQueuedHandler
{
    /** @var Attempt|null */
    private $attempt;

    /**
     * @param array<string, mixed> $data
     * @return mixed
     */
    public function call(Job $job, array $data)
    {
        if (! $this->attempt = Attempt::at($job)) {
            return parent::call($job, $data);
        }
        $this->attempt->enterHandler();
        try {
            return parent::call($job, $data);
        } catch (Throwable $error) {
            $this->attempt->endCode(false);
            // No outage comes this far. The worker would release the job, and so have its work done again.
            if ($this->attempt->hasDone(Attempt::CODE) && $this->attempt->reservation) {
                $job->fail($error);
            }

            throw $error;
        }
    }

    /**
     * @param object $command
     * @return mixed
     */
    protected function dispatchThroughMiddleware(Job $job, $command)
    {
        $dispatch = function ($command) use ($job) {
            return parent::dispatchThroughMiddleware($job, $command);
        };

        return $this->attempt ? $this->attempt->runCode($command, $dispatch) : $dispatch($command);
    }

    /** @param object $command */
    protected function ensureNextJobInChainIsDispatched($command): void
    {
        $this->once(Attempt::CHAIN, ! empty($command->chained), function () use ($command): void {
            parent::ensureNextJobInChainIsDispatched($command);
        });
    }

    /** @param object $command */
    protected function ensureSuccessfulBatchJobIsRecorded($command): void
    {
        $this->once(Attempt::BATCH, ! empty($command->batchId), function () use ($command): void {
            parent::ensureSuccessfulBatchJobIsRecorded($command);
        });
    }

    private function once(string $step, bool $applies, callable $do): void
    {
        $this->attempt && $applies ? $this->attempt->once($step, $do) : $do();
    }
}
