<?php

namespace Stoker\Guard;

use Illuminate\Queue\Worker;
use Throwable;

// Makes a call to a store wait for it, once the job's code has ended. Each call is tried again by itself, so an outage
// may begin anywhere among the steps that follow a job.
final class Outage
{
    // Seconds after which a worker leaves the rest to the closer: from a request to stop, and in any case.
    private const STOP_WAITS = 60;
    private const LONGEST = 900;
    private const PAUSE = 0.25;

    /** @var int how many calls have had to be tried again */
    public static $retries = 0;

    /** @var bool */
    private static $waiting = false;

    /**
     * @param callable(Throwable): bool $isOutage
     * @return mixed
     */
    public static function outlast(callable $call, callable $isOutage)
    {
        try {
            return $call();
        } catch (Throwable $error) {
            $attempt = Attempt::ending();
            if (self::$waiting || ! $attempt || ! $isOutage($error)) {
                throw $error;
            }
        }
        [self::$waiting, $since, $alarm] = [true, Clock::now(), pcntl_alarm(0)];
        try {
            return self::retry($call, $isOutage, $attempt, $since);
        } finally {
            self::$waiting = false;
            pcntl_alarm($alarm);
            $attempt->resume(Clock::now() - $since);
        }
    }

    /** @return mixed */
    private static function retry(callable $call, callable $isOutage, Attempt $attempt, float $since)
    {
        // A listener may use a store that it can do without, so the app's code waits only as long as the worker must.
        $isFromApp = self::comesFromApp();
        for ($deadline = $since + self::LONGEST; Clock::now() < $deadline;) {
            self::$retries++;
            $attempt->showWait($since);
            $workerCanGoOn = self::keepReserved($attempt);
            try {
                return $call();
            } catch (Throwable $error) {
                if (! $isOutage($error) || ($isFromApp && $workerCanGoOn)) {
                    throw $error;
                }
            }
            if (Guard::hearsStopWithin(self::PAUSE)) {
                $deadline = min($deadline, Clock::now() + self::STOP_WAITS);
            }
        }
        $attempt->abandon();
        Guard::exitNow();
    }

    // Keeps other hosts from the job where only another store is away, and says whether the worker's own answer.
    private static function keepReserved(Attempt $attempt): bool
    {
        try {
            $attempt->reservation && $attempt->reservation->renew(Attempt::STORE_LIMIT);
            app('cache')->get('illuminate:queue:restart');

            return true;
        } catch (Throwable $error) {
            return false;
        }
    }

    public static function comesFromApp(): bool
    {
        foreach (debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS) as $frame) {
            if (in_array($frame['class'] ?? '', [Handler::class, Closer::class, Worker::class], true)) {
                return false;
            }
            $file = $frame['file'] ?? __FILE__;
            if (dirname($file) !== __DIR__ && ! preg_match('~/(Illuminate|laravel/horizon)/~', $file)) {
                return true;
            }
        }

        return false;
    }
}
