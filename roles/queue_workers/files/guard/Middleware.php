<?php

namespace Stoker\Guard;

use Closure;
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
        $all = array_values($own);
        foreach ($all as $place => $middleware) {
            if (! self::isLaravels($middleware)) {
                array_splice($all, $place, 0, [self::aroundCode($attempt)]);

                return array_merge($all, [self::aroundHandle($attempt)]);
            }
        }

        return array_merge($all, [self::aroundCode($attempt)]);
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
