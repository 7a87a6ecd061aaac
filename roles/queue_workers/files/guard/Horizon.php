<?php

namespace Stoker\Guard;

// The guard's part in Horizon's master and supervisors, which stop workers with TERM and kill those that take too long.
class Horizon
{
    public static function isParent()
    {
        return (bool) array_intersect(['horizon', 'horizon:supervisor'], array_slice($_SERVER['argv'] ?? [], 1, 1));
    }

    // The name in config/horizon.php of this process's supervisor, which Horizon calls MASTER:NAME.
    public static function supervisorName()
    {
        $words = $_SERVER['argv'];
        $name = ($words[1] ?? '') === 'horizon:supervisor' ? $words[2] ?? '' : (string) current(preg_grep('/^--supervisor=/', $words));

        return explode(':', $name, 2)[1] ?? '';
    }

    public static function start()
    {
        include __DIR__.'/signals.php';
        if ($name = self::supervisorName()) {
            // A supervisor that keeps ending shows as a row of failed starts.
            register_shutdown_function([new Record($name), 'write'], State::EXITED, 0);
        }
    }

    // A guarded worker gets WINCH for TERM, and no KILL while its job is within its own timeout.
    public static function signalFor($pid, $signal)
    {
        if (! in_array($signal, [SIGTERM, SIGKILL], true) || ! is_file(Record::path($pid))) {
            return $signal;
        }
        $signal === SIGTERM && @touch(Record::path("$pid.stop"));

        return $signal === SIGTERM ? SIGWINCH : (self::isAtWork($pid) ? null : $signal);
    }

    // After a scale-down, a supervisor gives a worker only the supervisor's timeout. Restart that clock while a job with a
    // longer one runs.
    public static function enterLoop()
    {
        if (! self::isParent() || ! class_exists(\Laravel\Horizon\Events\SupervisorLooped::class)) {
            return;
        }
        self::watchRelease();
        app('events')->listen(\Laravel\Horizon\Events\SupervisorLooped::class, function ($event) {
            foreach ($event->supervisor->processPools ?? [] as $pool) {
                array_map([self::class, 'endCooldown'], $pool->processes ?? []);
                foreach ($pool->terminatingProcesses ?? [] as $index => $leaving) {
                    if (self::isAtWork($leaving['process']->getPid())) {
                        $pool->terminatingProcesses[$index]['terminatedAt'] = $leaving['terminatedAt']::now();
                    }
                }
            }
        });
    }

    // The master notices a deleted release even with no worker left. What a stop needs is loaded while that can be done.
    private static function watchRelease(): void
    {
        $release = Release::ofThisProcess();
        app('events')->listen(\Laravel\Horizon\Events\MasterSupervisorLooped::class, function () use ($release): void {
            $release->isDeleted() && Release::endHorizon();
        });
        app(\Laravel\Horizon\Contracts\SupervisorRepository::class);
    }

    // Horizon takes any worker that it has had to start again for one that cannot start, and leaves its place empty for up
    // to a minute if it dies too. One that has polled has started.
    private static function endCooldown(object $worker): void
    {
        if (isset($worker->restartAgainAt) && ! empty(Record::read(Record::path((string) $worker->getPid()))['ready'])) {
            $worker->restartAgainAt = null;
        }
    }

    private static function isAtWork($pid)
    {
        $left = Record::secondsLeft(Record::read(Record::path($pid)));

        return $left !== null && $left > -Facts::GONE_WITHIN;
    }
}
