<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;
use Throwable;

// A store hands a job out again when its reservation expires, as in a long outage, or after retry_after was lowered.
// This keeps a worker from a job whose earlier attempt, on this host, is not closed yet.
final class EarlierAttempt
{
    // An attempt that has just released its job needs a moment to say so.
    private const LOOKS = 50;
    private const PAUSE = 20000;

    // How often a job that may run again is given back, past its attempt's limit, for the closer to come. Each holds it
    // for ten seconds or more. A time would run out in an outage, in which the closer can do nothing.
    private const CLOSING = 6;

    // Gives the job back if need be, and says whether it must not run.
    public static function prevents(Job $job, Reservation $reservation): bool
    {
        if ($job->attempts() < 2) {
            return false;
        }
        $look = 0;
        try {
            while ($record = self::awaitedRecord($job)) {
                $left = (float) Record::secondsLeft($record);
                if (++$look === self::LOOKS || $left <= 0) {
                    $reservation->giveBack($record['state'] === State::IN_JOB ? max(0, $left) : 0);

                    return true;
                }
                usleep(self::PAUSE);
            }

            return ! $reservation->stands(); // The other may have finished since the pop.
        } catch (Throwable $storeIsAway) {
            return $look > 0; // The pop's own reservation then holds the job.
        }
    }

    /** @return array<string, mixed> that of an earlier attempt to wait for; empty if there is none */
    private static function awaitedRecord(Job $job): array
    {
        [$id, $uuid] = [substr((string) $job->getJobId(), 0, 64), $job->uuid()];
        foreach (preg_grep('/^\d+(\.killed|\.died)?$/', @scandir(Record::path('')) ?: []) as $listed) {
            [$name, $record] = self::read($listed);
            $isOfJob = ($record['id'] ?? null) === $id && ($record['uuid'] ?? null) === $uuid;
            $done = explode(' ', $record['done'] ?? '');
            if (! $isOfJob || $record['attempts'] >= $job->attempts() || in_array(Attempt::RELEASE, $done, true)) {
                continue;
            }
            if (Record::secondsLeft($record) > 0 || ! self::givesUpOnCloser($name)) {
                return $record;
            }
        }

        return [];
    }

    // If so, this frees the locks that would keep the job from running, provided that its attempt is known to be gone.
    private static function givesUpOnCloser(string $name): bool
    {
        [$record, $tally] = [Record::peek(Record::path($name)), Record::tallyOf($name)];
        if (! $record || $record->isDecided()) {
            return false;
        }
        if (@file_put_contents($tally, '.', FILE_APPEND) && @filesize($tally) <= self::CLOSING) {
            return false;
        }
        is_numeric($name) || Locks::free($record->notes['locks'] ?? []);

        return true;
    }

    /** @return array{string, array<string, mixed>} */
    private static function read(string $name): array
    {
        // A read can overlap a write, and the watchdog may just have renamed the file.
        foreach ([$name, $name, "$name.died", "$name.killed"] as $each) {
            if ($record = Record::read(Record::path($each))) {
                return [$each, $record];
            }
        }

        return [$name, []];
    }
}
