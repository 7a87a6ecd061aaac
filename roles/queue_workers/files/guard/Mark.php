<?php

namespace Stoker\Guard;

// Marks the processes that an attempt starts, so that the watchdog finds them wherever they have gone. The mark is the
// soft limit on file locks: Linux ignores it, and it lasts through fork, exec, setsid and an emptied environment.
final class Mark
{
    /** @var int|null */
    private static $last;

    // A new mark, which starts with the worker's process id; empty if none can be set.
    public static function renew(): string
    {
        if (! function_exists('posix_setrlimit') || ! defined('POSIX_RLIMIT_LOCKS')) {
            return '';
        }
        self::$last = (self::$last ?? (getmypid() << 32) + random_int(0, 1 << 31)) + 1;

        return @posix_setrlimit(POSIX_RLIMIT_LOCKS, self::$last, POSIX_RLIMIT_INFINITY) ? (string) self::$last : '';
    }
}
