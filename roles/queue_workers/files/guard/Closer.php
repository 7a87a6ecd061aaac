<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\CallQueuedHandler;
use Illuminate\Queue\Events\JobFailed;
use Illuminate\Queue\Events\JobProcessed;
use Illuminate\Queue\Events\JobProcessing;
use Illuminate\Queue\Events\JobTimedOut;
use Illuminate\Queue\Worker;
use Illuminate\Queue\WorkerOptions;
use RuntimeException;
use Throwable;

// Closes the attempts of dead workers, in a process that the watchdog starts once they and their children are gone.
// It is a worker that takes no job, so that Laravel's own methods do the counting.
final class Closer extends Worker
{
    // The app's code can end this process too. The steps after a job's code get so many tries, and then it fails. One
    // more is for its failed(). Any try after that is bare: it runs none of the app's code.
    private const TRIES = 2;
    // A listener that finds its store away uses no try, so many times. The watchdog takes 15 minutes over them.
    private const WAITS = 60;
    private const GIVING_BACK = 10;

    /** @var bool its try at the attempt that it is closing */
    private $isBare = false;

    /**
     * A record is removed once its attempt is closed. The watchdog comes back for any other.
     *
     * @param string[] $names
     * @return Throwable[]
     */
    public static function closeAll(array $names): array
    {
        app('events')->listen(JobFailed::class, function (JobFailed $event): void {
            [$job, $attempt] = [$event->job, Attempt::at($event->job)];
            if (! $attempt || ! $attempt->hasDone(Attempt::RECORDED)) {
                Failure::record([$job->getConnectionName(), $job->getQueue(), $job->getRawBody(), $event->exception]);
            }
        });
        Protections::install();
        require_once __DIR__ . '/DeletedJob.php';
        $closer = Objects::copyAs(app('queue.worker'), self::class)->setCache(app('cache')->driver());
        $errors = [];
        $closings = function (string $name): int {
            return (int) (Record::read(Record::path($name))['closings'] ?? 0);
        };
        foreach (collect($names)->sortBy($closings) as $name) { // One that ends closers must not hold up the others.
            pcntl_alarm(Attempt::STORE_LIMIT); // With no handler, it ends this process.
            try {
                $died = (int) @filectime(Record::path($name));
                if ($record = Record::takeOver(Record::path($name))) {
                    $wasKilled = substr($name, -7) === '.killed';
                    $known = $record->attempt + $record->fields;
                    $ending = Ending::ofDead($record, $wasKilled, $died);
                    $attempt = $closer->close($record, $wasKilled);
                    unlink(Record::path($name));
                    @unlink(Record::tallyOf($name));
                    History::add($known, $attempt ? Ending::afterClosing($ending, $attempt) : $ending);
                }
            } catch (Throwable $error) {
                $errors[] = $error;
            }
        }
        History::flush(true);

        return $errors;
    }

    protected function failJob($job, Throwable $e): void
    {
        if ($job->hasFailed()) {
            return;
        }
        $attempt = Attempt::current();
        if ($this->isBare || $attempt->hasDone(Attempt::FAILED)) { // The end of the attempt records it.
            $attempt->failure->isExpected() || $attempt->failure->expectBecause((string) $e);
            $job->markAsFailed();
            $job->delete();
        } else {
            $this->announce(new JobProcessing($job->getConnectionName(), $job));
            $job->fail($e);
        }
    }

    // As in a worker, so that a listener can set up the job's context, such as its tenant. None can stop the closing.
    private function announce(object $event): void
    {
        try {
            $this->events->dispatch($event);
        } catch (Throwable $error) {
            $this->exceptions->report($error);
        }
    }

    private function close(Record $record, bool $wasKilled): ?Attempt
    {
        $record->attempt += ['closings' => 0, 'waits' => 0, 'known' => true, 'tries' => 0, 'backoff' => '0'];
        Sqlite::lockEarly(config('queue.connections')[$record->attempt['connection']] ?? []);
        Locks::free($record->notes['locks'] ?? []);
        $job = $record->attempt['known'] ? self::claim($record) : null;
        if (! $job = $job ?? DeletedJob::of($record)) {
            return null;
        }
        $record->attempt['closings'] += (int) ! $record->wasWaiting;
        $this->isBare = $record->attempt['closings'] > self::TRIES + 1;
        $attempt = new Attempt($record, $job);
        $attempt->reservation && $attempt->reservation->assumeExpired();
        $attempt->begin(State::FINISHING, 0);
        $attempt->allow(Attempt::STORE_LIMIT);
        $attempt->isEnding = true;
        $isFailed = ! $attempt->reservation && $attempt->failure->isExpected();
        try {
            $isFailed ? $this->finishFailure($attempt, $record) : $this->settle($attempt, $record, $wasKilled);
        } catch (Throwable $error) {
            if (! $isFailed && ! $job->isDeletedOrReleased()) {
                self::isOutage($error) && $record->attempt['waits']++ < self::WAITS && $attempt->showWait(Clock::now());
                $attempt->abandon();

                throw $error;
            }
            $this->exceptions->report($error);
        }
        $attempt->end();

        return $attempt;
    }

    private static function isOutage(Throwable $error): bool
    {
        return Databases::isOutage($error) || (class_exists(PhpRedis::class, false) && PhpRedis::isOutage($error));
    }

    // A worker here that has just been handed the job gives it back. One on another host does not.
    private static function claim(Record $record): ?Job
    {
        $until = Clock::now() + self::GIVING_BACK;
        while (! ($job = Reservation::claim($record->attempt, $record->isDecided())) && ! $record->isDecided()) {
            $isWithAnother = ! $record->hasDone(Attempt::RELEASE) && Reservation::claim($record->attempt, true);
            if (! $isWithAnother || Clock::now() > $until) {
                break;
            }
            usleep(200000);
        }

        return $job;
    }

    // The end of the attempt then records the failure.
    private function finishFailure(Attempt $attempt, Record $record): void
    {
        [$job, $handler] = [$attempt->job, app(CallQueuedHandler::class)];
        $isOfHandler = $handler instanceof Handler && $job->getName() === CallQueuedHandler::class . '@call';
        if ($isOfHandler && ! $attempt->hasDone(Attempt::FAILED) && ! $this->isBare) {
            $this->announce(new JobProcessing($job->getConnectionName(), $job));
            $handler->failed($job->payload()['data'], new RuntimeException($record->notes['failure'][3]), $job->uuid());
        }
    }

    private function settle(Attempt $attempt, Record $record, bool $wasKilled): void
    {
        [$job, $connection] = [$attempt->job, $attempt->job->getConnectionName()];
        if (isset($record->notes['failure'])) {
            $this->failJob($job, new RuntimeException($record->notes['failure'][3]));
        } elseif ($attempt->hasDone(Attempt::RECORDED)) {
            $job->delete();
        } elseif (! $attempt->hasDone(Attempt::CODE)) {
            $attempt->hasDone(Attempt::DELETE)
                ? $job->delete()
                : $this->countDeath($attempt, $record->attempt, $wasKilled);
        } elseif ($record->attempt['closings'] > self::TRIES || ! app(CallQueuedHandler::class) instanceof Handler) {
            $this->failJob($job, new RuntimeException("{$job->resolveName()} ran, but what follows it did not end."));
        } else {
            $this->events->dispatch(new JobProcessing($connection, $job));
            $job->fire();
            $this->events->dispatch(new JobProcessed($connection, $job));
        }
    }

    /**
     * A timeout gets the steps of Laravel's handler that the worker did not take. Any other death only uses a try.
     *
     * @param array<string, mixed> $record
     */
    private function countDeath(Attempt $attempt, array $record, bool $wasKilled): void
    {
        [$job, $connection, $options] = [$attempt->job, $attempt->job->getConnectionName(), new WorkerOptions()];
        $options->backoff = $record['backoff'];
        $timedOut = $wasKilled || $attempt->hasDone(Attempt::TIMEOUT);
        $error = $timedOut && method_exists($this, 'timeoutExceededException')
            ? $this->timeoutExceededException($job)
            : $this->maxAttemptsExceededException($job);
        $this->markJobAsFailedIfWillExceedMaxAttempts($connection, $job, (int) $record['tries'], $error);
        $isToCount = $wasKilled && ! $attempt->hasDone(Attempt::TIMEOUT) && ! $this->isBare;
        if ($isToCount) {
            $this->markJobAsFailedIfWillExceedMaxExceptions($connection, $job, $error);
            $attempt->noteDone(Attempt::TIMEOUT);
        }
        $timedOut && $this->markJobAsFailedIfItShouldFailOnTimeout($connection, $job, $error);
        if ($isToCount && class_exists(JobTimedOut::class)) {
            $this->announce(new JobTimedOut($connection, $job, $record['timeout']));
        }
        $job->isDeleted() || $job->release($this->calculateBackoff($job, $options));
    }
}
