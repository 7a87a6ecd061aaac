<?php

namespace Stoker\Guard;

// A worker's state, in a file that is named after its process id. model/record.py describes the fields that the
// watchdog reads. What only the closer needs follows them in the same file. A write that fails is passed over.
final class Record
{
    private const BYTES = 2048;
    private const MOST_EXTRA_BYTES = 1 << 20;

    /** @var array<string, mixed> the worker's fields */
    public $fields;

    /** @var array<string, mixed> those of its attempt, if it has one */
    public $attempt = [];

    /** @var array<string, mixed> for the closer: locks, a changed chain, a failure that is not yet recorded */
    public $notes = [];

    /** @var resource|null */
    private $file;

    public function __construct(string $supervisor)
    {
        $this->fields = [
            'clock' => 'uptime',
            'launcher' => (int) getenv('QUEUE_WORKERS_LAUNCHER'),
            'process' => (string) getenv('SUPERVISOR_PROCESS_NAME'),
            'supervisor' => $supervisor,
            'release' => '',
            'born' => Clock::now(),
            'ready' => false,
            'failed_polls' => 0,
            'idle' => false,
            'waiting' => 0,
            'counted' => 0,
            'unknown' => '',
        ];
    }

    // The record of a dead worker, unless another process has taken it over.
    public static function takeOver(string $path): ?self
    {
        $file = @fopen($path, 'r+e');
        if (! $file || ! flock($file, LOCK_EX | LOCK_NB) || ! fstat($file)['nlink']) {
            return null;
        }
        $record = new self('');
        $record->file = $file;
        $record->attempt = (array) json_decode((string) fread($file, self::BYTES), true);
        $record->notes = @unserialize((string) stream_get_contents($file), ['allowed_classes' => false]) ?: [];

        return $record;
    }

    public static function path(string $name): string
    {
        static $folder;

        return ($folder = $folder ?? getenv('QUEUE_WORKERS_RECORDS')) . "/$name";
    }

    /** @return array<string, mixed> another worker's record; empty if there is none */
    public static function read(string $path): array
    {
        clearstatcache();
        $text = is_file($path) ? @file_get_contents($path, false, null, 0, self::BYTES) : '';

        return (array) json_decode((string) $text, true);
    }

    /**
     * The seconds that a worker may still be at work; null if it is not.
     *
     * @param array<string, mixed> $record
     */
    public static function secondsLeft(array $record): ?float
    {
        [$state, $since, $limit] = [$record['state'] ?? '', $record['since'] ?? null, $record['limit'] ?? null];
        if (! in_array($state, State::AT_WORK, true) || ! is_numeric($since) || ! is_numeric($limit)) {
            return null;
        }

        return $limit ? $since + $limit - Clock::now() : Reservation::LONGEST;
    }

    // Each write has the same length and overwrites the last, so it is one system call and needs no free space.
    public function write(string $state, float $limit, ?float $since = null): void
    {
        $now = ['state' => $state, 'since' => $since ?? Clock::now(), 'limit' => $limit];
        if ($this->file || $this->open()) {
            rewind($this->file);
            @fwrite($this->file, str_pad(self::encode($now + $this->attempt + $this->fields), self::BYTES));
        }
    }

    /** @param array<string, mixed> $notes */
    public function note(array $notes): void
    {
        if ($notes !== $this->notes && $this->file) {
            $text = serialize($this->notes = $notes);
            $text = strlen($text) > self::MOST_EXTRA_BYTES ? serialize(['locks' => $notes['locks'] ?? []]) : $text;
            fseek($this->file, self::BYTES);
            @fwrite($this->file, $text);
            ftruncate($this->file, self::BYTES + strlen($text));
        }
        $this->notes = $notes;
    }

    // Starts a new file if this one has been deleted or replaced.
    public function renew(): void
    {
        $this->file = $this->file && fstat($this->file)['nlink'] ? $this->file : null;
    }

    /**
     * Leaves a line for the watchdog to keep.
     *
     * @param array<string, mixed> $event
     */
    public function report(array $event): void
    {
        clearstatcache();
        $path = self::path('events');
        if (! file_exists($path) || (is_file($path) && filesize($path) < self::MOST_EXTRA_BYTES)) {
            @file_put_contents($path, self::encode($event + $this->fields) . "\n", FILE_APPEND);
        }
    }

    private function open(): bool
    {
        @unlink($path = self::path((string) getmypid()));
        $this->file = @fopen($path, 'xe') ?: null;

        return $this->file !== null;
    }

    /** @param array<string, mixed> $fields */
    private static function encode(array $fields): string
    {
        $lenient = JSON_INVALID_UTF8_SUBSTITUTE | JSON_PARTIAL_OUTPUT_ON_ERROR;

        return (string) json_encode($fields, $lenient | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES);
    }
}
