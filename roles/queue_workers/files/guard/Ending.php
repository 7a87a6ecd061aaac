<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\Jobs\DatabaseJob;

// How an attempt has ended, for the job history.
final class Ending
{
    /**
     * In the worker that ran it.
     *
     * @return array<string, mixed>
     */
    public static function of(Attempt $attempt): array
    {
        [$job, $error] = [$attempt->job, $attempt->error];
        if ($attempt->hasDone(Attempt::TIMEOUT)) {
            $outcome = Outcome::TIMED_OUT;
        } elseif ($job->hasFailed() || ($error && ! $attempt->hasDone(Attempt::CODE))) {
            $outcome = Outcome::FAILED;
        } else {
            [$outcome, $error] = [$job->isReleased() ? Outcome::RELEASED : Outcome::SUCCEEDED, null];
        }
        $ending = ['outcome' => $outcome, 'given_up' => $job->hasFailed(), 'seconds' => round($attempt->seconds(), 4)];
        if ($outcome === Outcome::FAILED || $outcome === Outcome::TIMED_OUT) {
            $ending += History::cause($error ? get_class($error) : '', $error ? $error->getMessage() : '');
        }

        return $ending;
    }

    /**
     * From the record of a worker that is gone, before the closer changes that.
     *
     * @param int $died on the wall clock
     * @return array<string, mixed>
     */
    public static function ofDead(Record $record, bool $wasKilled, int $died): array
    {
        $done = explode(' ', $record->done);
        $failure = $record->notes['failure'][3] ?? null;
        $ending = ['given_up' => $failure !== null || array_intersect([Attempt::FAILED, Attempt::RECORDED], $done)];
        $ending['time'] = round(min(microtime(true), $died + 1), 3); // Its next attempt may end before it is closed.
        $seconds = max(0, round(Clock::now() - ($record->attempt['began'] ?? Clock::now()) - (time() - $died)));
        if ($wasKilled || in_array(Attempt::TIMEOUT, $done, true)) {
            return ['outcome' => Outcome::TIMED_OUT, 'seconds' => $seconds] + $ending + History::cause('', '');
        }
        if ($ending['given_up']) {
            [$class, $message] = explode(': ', (string) $failure, 2) + ['', ''];

            return ['outcome' => Outcome::FAILED] + $ending + History::cause((string) strtok($class, " \n"), $message);
        }
        if (Attempt::isOver($record->done) || in_array(Attempt::RELEASE, $done, true)) {
            return ['outcome' => Attempt::isOver($record->done) ? Outcome::SUCCEEDED : Outcome::RELEASED] + $ending;
        }

        return ['outcome' => Outcome::DIED, 'seconds' => $seconds] + $ending + History::cause('', '');
    }

    /**
     * The closer may have given the job up, also one whose code had returned.
     *
     * @param array<string, mixed> $ending
     * @return array<string, mixed>
     */
    public static function afterClosing(array $ending, Attempt $attempt): array
    {
        if (! $attempt->job->hasFailed()) {
            return $ending;
        }

        return isset($ending['exception']) ? ['given_up' => true] + $ending : ['seconds' => null] + self::of($attempt);
    }

    /**
     * The seconds since a job became ready; null if its store does not tell.
     *
     * @param array<string, mixed> $payload
     * @param float $atMost since this worker last found its queues empty
     */
    public static function waitOf(Job $job, array $payload, float $atMost): ?float
    {
        if ($job instanceof DatabaseJob) {
            [$ready, $atMost] = [Objects::get($job, 'job')->available_at, INF];
        } else { // A job that was retried by hand keeps its first time, which only the bound corrects.
            $queued = $job->attempts() === 1 ? $payload['pushedAt'] ?? $payload['createdAt'] ?? null : null;
            $ready = is_numeric($queued) ? $queued + (int) ($payload['delay'] ?? 0) : null;
        }

        return is_numeric($ready) ? round(max(0, min($atMost, microtime(true) - $ready)), 3) : null;
    }
}
