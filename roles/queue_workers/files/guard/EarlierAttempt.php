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
        for ($look = 1; [$name, $record] = self::openRecord($job); $look++) {
            $left = (float) Record::secondsLeft($record);
            if ($left <= 0 && ! self::waitsForCloser($name)) {
                break;
            }
            if ($left <= 0 || $look === self::LOOKS) {
                try {
                    $reservation->giveBack($record['state'] === State::IN_JOB ? max(0, $left) : 0);
                } catch (Throwable $error) {
                    return true; // The pop's own reservation then holds the job.
                }

                return true;
            }
            usleep(self::PAUSE);
        }

        return ! $reservation->stands(); // The other may have finished since the pop.
    }

    private static function waitsForCloser(string $name): bool
    {
        if (Record::isDecidedIn(Record::path($name))) {
            return true;
        }
        $tally = Record::tallyOf($name);

        return @file_put_contents($tally, '.', FILE_APPEND) && @filesize($tally) <= self::CLOSING;
    }

    /** @return array{string, array<string, mixed>}|null the name and the record of an earlier attempt that is open */
    private static function openRecord(Job $job): ?array
    {
        [$id, $uuid] = [substr((string) $job->getJobId(), 0, 64), $job->uuid()];
        foreach (preg_grep('/^\d+(\.killed|\.died)?$/', @scandir(Record::path('')) ?: []) as $listed) {
            [$name, $record] = self::read($listed);
            $isOfJob = ($record['id'] ?? null) === $id && ($record['uuid'] ?? null) === $uuid;
            $done = explode(' ', $record['done'] ?? '');
            if ($isOfJob && $record['attempts'] < $job->attempts() && ! in_array(Attempt::RELEASE, $done, true)) {
                return [$name, $record];
            }
        }

        return null;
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
