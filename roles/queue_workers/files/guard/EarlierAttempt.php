<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;

// A store hands a job out again when its reservation expires, as in a long outage, or after retry_after was lowered.
// This keeps a worker from a job whose earlier attempt, on this host, is not closed yet.
final class EarlierAttempt
{
    // An attempt that has just released its job needs a moment to say so.
    private const LOOKS = 50;
    private const PAUSE = 20000;

    // Seconds past its limit for which a dead attempt waits for the closer, unless its code had returned.
    private const CLOSING = 60;

    // Gives the job back if need be, and says whether it must not run.
    public static function prevents(Job $job, Reservation $reservation): bool
    {
        if ($job->attempts() < 2) {
            return false;
        }
        for ($look = 1; $record = self::openRecord($job); $look++) {
            $left = (float) Record::secondsLeft($record);
            if ($look === self::LOOKS || $left < 0) {
                $reservation->giveBack($record['state'] === State::IN_JOB ? max(0, $left) : 0);

                return true;
            }
            usleep(self::PAUSE);
        }

        return ! $reservation->stands(); // The other may have finished since the pop.
    }

    /** @return array<string, mixed> that of an earlier attempt to wait for; empty if there is none */
    private static function openRecord(Job $job): array
    {
        [$id, $uuid] = [substr((string) $job->getJobId(), 0, 64), $job->uuid()];
        foreach (preg_grep('/^\d+(\.killed|\.died)?$/', @scandir(Record::path('')) ?: []) as $name) {
            $record = self::read($name);
            $isOfJob = ($record['id'] ?? null) === $id && ($record['uuid'] ?? null) === $uuid;
            $done = explode(' ', $record['done'] ?? '');
            if (! $isOfJob || $record['attempts'] >= $job->attempts() || in_array(Attempt::RELEASE, $done, true)) {
                continue;
            }
            if ((float) Record::secondsLeft($record) > -self::CLOSING || Attempt::isOver($record['done'] ?? '')) {
                return $record;
            }
        }

        return [];
    }

    /** @return array<string, mixed> */
    private static function read(string $name): array
    {
        // A read can overlap a write, and the watchdog may just have renamed the file.
        foreach ([$name, $name, "$name.died", "$name.killed"] as $each) {
            if ($record = Record::read(Record::path($each))) {
                return $record;
            }
        }

        return [];
    }
}
