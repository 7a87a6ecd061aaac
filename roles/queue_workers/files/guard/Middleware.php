<?php

namespace Stoker\Guard;

use Closure;
use Illuminate\Queue\Middleware\WithoutOverlapping;
use ReflectionMethod;

// Adds the guard's own middleware to a job's. The job's code is its handle() and any middleware that is not Laravel's,
// which may still commit or undo that work.
final class Middleware
{
    /**
     * @param mixed[] $own
     * @return mixed[]
     */
    public static function around(array $own, Attempt $attempt): array
    {
        $all = [];
        $inCode = false;
        foreach ($own as $middleware) {
            if (! $inCode && ! self::isLaravels($middleware)) {
                [$all[], $inCode] = [self::aroundCode($attempt), true];
            }
            $watch = $middleware instanceof WithoutOverlapping ? Locks::watch([$attempt, 'takesLock']) : [];
            array_push($all, ...($watch ? [$watch[0], $middleware, $watch[1]] : [$middleware]));
        }
        $all[] = $inCode ? self::aroundHandle($attempt) : self::aroundCode($attempt);

        return $all;
    }

    /** @param mixed $middleware */
    private static function isLaravels($middleware): bool
    {
        return is_object($middleware) && method_exists($middleware, 'handle')
            && strpos((new ReflectionMethod($middleware, 'handle'))->class, 'Illuminate\\') === 0;
    }

    private static function aroundCode(Attempt $attempt): Closure
    {
        return function (object $command, Closure $next) use ($attempt) {
            return $attempt->runCode($command, $next);
        };
    }

    // The app's middleware may free a lock after the job, and that has to wait for the store too.
    private static function aroundHandle(Attempt $attempt): Closure
    {
        return function (object $command, Closure $next) use ($attempt) {
            $attempt->isEnding = false;
            try {
                return $next($command);
            } finally {
                $attempt->isEnding = true;
            }
        };
    }
}
