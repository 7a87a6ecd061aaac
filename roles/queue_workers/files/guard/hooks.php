<?php
// Where the guard joins Laravel. PHP looks for a function in the caller's namespace first, so these see the worker's
// own calls, and nobody else's. Unlike queue events they need no booted app, no listener can cut them off, and they
// go on in maintenance mode. Each passes its call on.

namespace Illuminate\Queue {
    use Stoker\Guard\Attempt;
    use Stoker\Guard\BootCache;
    use Stoker\Guard\Guard;
    use Stoker\Guard\Middleware;

    // Once, as the worker enters its loop.
    function pcntl_async_signals($enable)
    {
        BootCache::close();
        Guard::tell('enterLoop', debug_backtrace());

        return \pcntl_async_signals($enable);
    }

    function pcntl_signal($signal, $handler, ...$rest)
    {
        return \pcntl_signal($signal, $signal !== SIGALRM || ! is_callable($handler) ? $handler : function (...$given) use ($handler) {
            if (Guard::tell('skipsTimeout')) {
                return;
            }
            try {
                $handler(...$given);
            } catch (\Throwable $error) {
                throw $error;
            } finally {
                Guard::tell('outliveTimeout', $error ?? null);
            }
        }, ...$rest);
    }

    // After each poll, with the timeout of the job that it found; and with 0 at the end of each turn of the loop.
    function pcntl_alarm($seconds)
    {
        $caller = debug_backtrace(0, 2)[1];
        if ($caller['function'] === 'registerTimeoutHandler') {
            Guard::tell('afterPoll', $caller['args'], $seconds);
        } elseif ($caller['function'] === 'resetTimeoutHandler') {
            Guard::tell('endTurn');
        }

        return \pcntl_alarm($seconds);
    }

    // The handler gathers a job's middleware.
    function array_merge(array ...$arrays): array
    {
        $merged = \array_merge(...$arrays);
        $caller = $merged ? debug_backtrace(0, 2)[1] ?? null : null;
        $attempt = $caller && $caller['function'] === 'dispatchThroughMiddleware' ? Attempt::at($caller['args'][0]) : null;

        return $attempt ? Middleware::around($merged, $attempt) : $merged;
    }

    function sleep($seconds)
    {
        return Guard::tell('skipsSleep', $seconds, debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 3)) ? 0 : \sleep((int) $seconds);
    }

    function usleep($microseconds)
    {
        Guard::tell('skipsSleep', $microseconds / 1e6, debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 3)) || \usleep((int) $microseconds);
    }
}

namespace Illuminate\Queue\Jobs {
    // A job decodes its payload anew for each of some twenty questions. Doing that once pays for much of the guard.
    function json_decode($json, ...$options)
    {
        static $last, $payload;
        if ($options !== [true]) {
            return \json_decode($json, ...$options);
        }
        if ($json !== $last) {
            [$last, $payload] = [$json, \json_decode($json, true)];
        }

        return $payload;
    }
}

namespace Laravel\Horizon {
    // Once, as the master or a supervisor enters its loop.
    function pcntl_async_signals($enable)
    {
        \Stoker\Guard\Horizon::enterLoop();

        return \pcntl_async_signals($enable);
    }
}
