<?php

namespace Stoker\Guard;

// The record of a tick, or of one run of a task: lines that model/tasks.py describes. Whatever belongs to the run holds
// a lock on the file, so the kernel tells when all of it is gone.
final class TaskRecord
{
    /** @var string */
    public $path;

    /** @var resource */
    private $file;

    /** @param bool $isInherited whether the processes that are started meanwhile hold the lock too */
    public static function open(string $path, bool $isInherited): ?self
    {
        $record = new self();
        [$record->path, $record->file] = [$path, @fopen($path, $isInherited ? 'a' : 'ae')];

        return $record->file && flock($record->file, LOCK_SH) ? $record : null;
    }

    public static function isOver(string $path): bool
    {
        clearstatcache();
        $file = @fopen($path, 're');

        return $file ? flock($file, LOCK_EX | LOCK_NB) : ! file_exists($path) && is_readable(dirname($path));
    }

    /** @param array<string, mixed> $facts */
    public function say(string $what, array $facts = []): bool
    {
        $line = "\n" . json_encode(['say' => $what] + $facts, JSON_INVALID_UTF8_SUBSTITUTE) . "\n";

        return @fwrite($this->file, $line) === strlen($line);
    }
}
