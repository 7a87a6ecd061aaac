<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Database\ModelIdentifier;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Contracts\Queue\ShouldBeUnique;
use Illuminate\Database\Eloquent\ModelNotFoundException;
use Illuminate\Queue\CallQueuedHandler;
use Throwable;

// Laravel's handler of a job, with each of its steps done once. A job that another runs by itself passes through.
final class Handler extends CallQueuedHandler
{
    // Seconds before each further try of a step that has thrown, as a push to another driver can.
    private const PAUSES = [1, 2, 4];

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
            return $this->callUntilDone($job, $data, 0);
        } finally {
            $this->attempt = null; // The job holds this handler.
        }
    }

    /**
     * @param array<string, mixed> $data
     * @param Throwable|null $e
     * @param mixed ...$more
     */
    public function failed(array $data, $e, string $uuid, ...$more): void
    {
        $attempt = Attempt::current();
        $this->attempt = $attempt && $attempt->job->uuid() === $uuid ? $attempt : null;
        try {
            parent::failed($data, $e, $uuid, ...$more);
        } finally {
            $this->attempt = null;
        }
    }

    /**
     * A job that has returned may have deleted its models. The steps that follow it do without them.
     *
     * @param array<string, mixed> $data
     * @return mixed
     */
    protected function getCommand(array $data)
    {
        try {
            return parent::getCommand($data);
        } catch (ModelNotFoundException $error) {
            if (! $this->attempt || ! $this->attempt->hasDone(Attempt::CODE)) {
                throw $error;
            }
        }
        $text = strpos($data['command'], 'O:') === 0 ? $data['command'] : decrypt($data['command']);
        $properties = (array) unserialize($text, ['allowed_classes' => [ModelIdentifier::class]]);
        $class = array_shift($properties);
        $kept = array_filter($properties, function ($value): bool {
            return ! $value instanceof ModelIdentifier;
        });

        return unserialize(sprintf('O:%d:"%s"%s', strlen($class), $class, substr(serialize($kept), 1)));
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
    protected function ensureUniqueJobLockIsReleased($command): void
    {
        $this->step(Attempt::UNIQUE, $command instanceof ShouldBeUnique, __FUNCTION__, $command);
    }

    /** @param object $command */
    protected function ensureNextJobInChainIsDispatched($command): void
    {
        $this->step(Attempt::CHAIN, ! empty($command->chained), __FUNCTION__, $command);
    }

    /** @param object $command */
    protected function ensureSuccessfulBatchJobIsRecorded($command): void
    {
        $this->step(Attempt::BATCH, ! empty($command->batchId), __FUNCTION__, $command);
    }

    /**
     * @param object $command
     * @param Throwable|null $e
     */
    protected function ensureFailedBatchJobIsRecorded(string $uuid, $command, $e): void
    {
        $this->step(Attempt::BATCH, ! empty($command->batchId), __FUNCTION__, $uuid, $command, $e);
        $this->attempt && $this->attempt->noteDone(Attempt::FAILED);
    }

    /**
     * Calls one of Laravel's methods, as a step of the attempt if there is anything to do.
     *
     * @param mixed ...$arguments
     */
    private function step(string $step, bool $applies, string $method, ...$arguments): void
    {
        if (! $this->attempt || ! $applies) {
            parent::$method(...$arguments);

            return;
        }
        $this->attempt->once($step, function () use ($method, $arguments): void {
            parent::$method(...$arguments);
        });
    }

    /**
     * At an exception the worker would release the job, and so have its work done again. Its tries go to the steps.
     *
     * @param array<string, mixed> $data
     * @return mixed
     */
    private function callUntilDone(Job $job, array $data, int $retries)
    {
        try {
            return parent::call($job, $data);
        } catch (Throwable $error) {
            $this->attempt->endCode(false);
            if (! $this->attempt->hasDone(Attempt::CODE) || ! $this->attempt->isOfKnownDriver()) {
                throw $error;
            }
            if (! isset(self::PAUSES[$retries]) || ! $this->attempt->hasTriesLeft($retries)) {
                $job->fail($error);

                throw $error;
            }
        }
        report($error);
        $this->attempt->allow(self::PAUSES[$retries]);
        sleep(self::PAUSES[$retries]);

        return $this->callUntilDone($job, $data, $retries + 1);
    }
}
