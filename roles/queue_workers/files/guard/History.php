<?php

namespace Stoker\Guard;

// Leaves a line for each attempt that has ended, which the watchdog adds to the job history. model/attempt.py describes
// the fields. If the watchdog falls behind, like attempts are folded into one line with a count, successes first.
final class History
{
    private const MOST_FOLDS = 1000;

    /** @var resource|false */
    private static $file = false;

    /** @var float */
    private static $opened = -INF;

    /** @var int of the file, when it was opened */
    private static $size = 0;

    /** @var array<string, array<string, mixed>> */
    private static $folds = [];

    /**
     * @param array<string, mixed> $attempt what the record has of the attempt and of its worker
     * @param array<string, mixed> $ending the outcome, and what else is known of it
     */
    public static function add(array $attempt, array $ending): void
    {
        $line = $ending + [
            'time' => round(microtime(true), 3),
            'job' => $attempt['job'],
            'uuid' => is_string($attempt['uuid'] ?? null) ? substr($attempt['uuid'], 0, 64) : '',
            'queue' => $attempt['queue_key'] ?? '',
            'attempt' => (int) ($attempt['attempts'] ?? 0),
            'wait' => $attempt['wait'] ?? null,
            'timeout' => $attempt['timeout'],
            'own_timeout' => $attempt['own_timeout'] ?? false,
            'process' => $attempt['process'],
            'release' => $attempt['release'],
        ];
        self::reopen();
        $room = (isset($ending['exception']) ? 2 : 1) * Facts::HISTORY_BACKLOG;
        if (self::$size > $room || ! self::write($line)) {
            self::fold($line);
        }
    }

    /** @return array{exception: string, message: string} */
    public static function cause(string $class, string $message): array
    {
        $firstLine = (string) strtok(substr($message, 0, 500), "\r\n");
        // Laravel adds the statement to a database's error, with the job's values in it.
        $firstLine = preg_replace('/ \((Connection|SQL): .*/s', '', $firstLine);

        return ['exception' => substr((string) strtok($class, "\0"), 0, 200), 'message' => $firstLine];
    }

    // Writes what was folded. A worker that is about to end does so however large the file is.
    public static function flush(bool $isLast): void
    {
        if (self::$folds) {
            self::reopen();
            $isLast && self::writeFolds();
        }
    }

    // The watchdog renames the file, and reads it once no worker can have it open for writing.
    private static function reopen(): void
    {
        if (Clock::now() - self::$opened > Facts::HISTORY_REOPEN) {
            clearstatcache();
            $path = Record::path('attempts');
            self::$file = ! file_exists($path) || is_file($path) ? @fopen($path, 'ae') : false;
            [self::$opened, self::$size] = [Clock::now(), self::$file ? fstat(self::$file)['size'] : 0];
            self::$size < 3 * Facts::HISTORY_BACKLOG && self::writeFolds();
        }
    }

    /** @param array<string, mixed> $line */
    private static function write(array $line): bool
    {
        $text = "\n" . Record::encode($line); // A write that was cut short then spoils only its own line.

        return self::$file && @fwrite(self::$file, $text) === strlen($text);
    }

    /** @param array<string, mixed> $line */
    private static function fold(array $line): void
    {
        $line = count(self::$folds) < self::MOST_FOLDS ? $line : ['job' => 'other jobs', 'seconds' => null] + $line;
        $magnitude = (int) log(1 + 1000 * ($line['seconds'] ?? 0), 2);
        $key = "$line[job] $line[queue] $line[outcome] $line[given_up] $magnitude";
        self::$folds[$key] = ['uuid' => '', 'count' => 1 + (self::$folds[$key]['count'] ?? 0)] + $line;
    }

    private static function writeFolds(): void
    {
        self::$folds = array_filter(self::$folds, function (array $line): bool {
            return ! self::write($line);
        });
    }
}
