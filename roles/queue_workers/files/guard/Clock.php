<?php

namespace Stoker\Guard;

// The clock of the records: /proc/uptime, which the watchdog reads too. hrtime() only measures the time since the last
// reading, because the clock behind it depends on PHP's version.
final class Clock
{
    private const READ_EVERY = 1;
    private const TOLERANCE = 0.05;
    private const MOST_TRIES = 5;

    /** @var float */
    private static $offset = 0.0;

    /** @var float */
    private static $nextReading = 0.0;

    public static function now(): float
    {
        $now = hrtime(true) / 1e9;
        if ($now >= self::$nextReading) {
            self::$nextReading = $now + self::READ_EVERY;
            $tries = 0;
            do { // A reading is stale if this process has since waited for a core.
                [$before, $uptime] = [$now, (float) @file_get_contents('/proc/uptime')];
                $now = hrtime(true) / 1e9;
            } while ($now - $before > self::TOLERANCE && ++$tries < self::MOST_TRIES);
            if ($uptime && abs($now + self::$offset - $uptime) > self::TOLERANCE) {
                self::$offset = $uptime - $now;
            }
        }

        return $now + self::$offset;
    }
}
