<?php

namespace Stoker\Guard;

// A worker's state, in a file that is named after its process id. model/record.py describes the fields that the
// watchdog reads. What only the closer needs follows them in the same file. A write that fails is passed over.
final class Record
{
    private const RENEW_EVERY = 0.05;
    private const MOST_NOTE_BYTES = 60 << 20;

    /** @var array<string, mixed> the worker's fields */
    public $fields;

    /** @var array<string, mixed> those of its attempt, if it has one */
    public $attempt = [];

    /** @var string the steps of that attempt that are done, with spaces between */
    public $done = '';

    /** @var array<string, mixed> for the closer: locks, a changed chain, a deleted job, a failure yet to record */
    public $notes = [];

    /** @var bool of a record that was taken over: its process was waiting for a store */
    public $wasWaiting = false;

    /** @var string|null the last that was written */
    private $state;

    /** @var resource|null */
    private $file;

    /** @var int of the text that is in the file */
    private $length = Facts::RECORD_BYTES;

    /** @var array<string, array{mixed, string}> */
    private $encoded = ['fields' => [null, ''], 'attempt' => [null, '']];

    /** @var float */
    private $nextRenewal = 0.0;

    public function __construct(string $supervisor)
    {
        $this->fields = [
            'launcher' => (int) getenv('QUEUE_WORKERS_LAUNCHER'),
            'process' => (string) getenv('SUPERVISOR_PROCESS_NAME'),
            'supervisor' => $supervisor,
            'born' => Clock::now(),
        ] + Facts::NEW_RECORD;
    }

    // The record of a dead worker, unless another process has taken it over.
    public static function takeOver(string $path): ?self
    {
        $file = @fopen($path, 'r+e');
        if (! $file || ! flock($file, LOCK_EX | LOCK_NB) || ! fstat($file)['nlink']) {
            return null;
        }
        $record = self::load($file);
        $record->file = $file;

        return $record;
    }

    // Another worker's record with its notes, only to be read.
    public static function peek(string $path): ?self
    {
        $file = @fopen($path, 're');

        return $file ? self::load($file) : null;
    }

    public function hasDone(string $step): bool
    {
        return strpos($this->done . ' ', " $step ") !== false;
    }

    // Whether its job has finished or failed, and so must not run again.
    public function isDecided(): bool
    {
        return Attempt::isOver($this->done) || isset($this->notes['failure']);
    }

    // The file that gets a byte each time that the job of this record is given back.
    public static function tallyOf(string $name): string
    {
        return self::path((int) $name . Facts::GIVEN_BACK);
    }

    /** @param resource $file */
    private static function load($file): self
    {
        $record = new self('');
        $fields = (array) json_decode((string) fread($file, Facts::RECORD_BYTES), true);
        $record->done = (string) ($fields['done'] ?? '');
        $record->wasWaiting = ($fields['state'] ?? '') === State::WAITING;
        $record->fields = array_intersect_key($fields, $record->fields) + $record->fields;
        $record->attempt = array_diff_key($fields, $record->fields, array_flip(['state', 'since', 'limit', 'done']));
        $record->notes = @unserialize((string) stream_get_contents($file), ['allowed_classes' => false]) ?: [];
        $record->notes += array_filter(['failure' => $record->notes['uncommitted'] ?? null]); // Its death may undo it.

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
        $text = is_file($path) ? @file_get_contents($path, false, null, 0, Facts::RECORD_BYTES) : '';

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

    // This is one system call, and after the first it needs no free space. It runs three times for each job, so it
    // encodes only what has changed, and pads only over what the last one wrote.
    public function write(string $state, float $limit, ?float $since = null): void
    {
        if ($this->state && $state !== $this->state && ! in_array($state, State::NEXT[$this->state], true)) {
            @fwrite(STDERR, "queue-workers guard: this worker went from $this->state to $state, as none should\n");
        }
        $this->state = $state;
        if (! $this->file && ! $this->open()) {
            return;
        }
        if ($this->fields !== $this->encoded['fields'][0]) {
            $this->encoded['fields'] = [$this->fields, substr(self::encode($this->fields), 1)];
        }
        if ($this->attempt && $this->attempt !== $this->encoded['attempt'][0]) {
            $this->encoded['attempt'] = [$this->attempt, substr(self::encode($this->attempt), 1, -1) . ','];
        }
        $text = sprintf('{"state":"%s","since":%.3F,"limit":%.3F,', $state, $since ?? Clock::now(), $limit)
            . ($this->attempt ? "\"done\":\"$this->done\"," . $this->encoded['attempt'][1] : '')
            . $this->encoded['fields'][1];
        rewind($this->file);
        $padded = $text . str_repeat(' ', max(0, $this->length - strlen($text)));
        $this->length = @fwrite($this->file, $padded) === strlen($padded) ? strlen($text) : Facts::RECORD_BYTES;
    }

    /** @param array<string, mixed> $notes */
    public function note(array $notes): void
    {
        if ($notes !== $this->notes && $this->file) {
            $text = serialize($this->notes = $notes);
            $text = strlen($text) > self::MOST_NOTE_BYTES ? serialize(['locks' => $notes['locks'] ?? []]) : $text;
            fseek($this->file, Facts::RECORD_BYTES);
            @fwrite($this->file, $text);
            ftruncate($this->file, Facts::RECORD_BYTES + strlen($text));
        }
        $this->notes = $notes;
    }

    // Starts a new file if this one has been deleted or replaced.
    public function renew(): void
    {
        if (($now = Clock::now()) > $this->nextRenewal) {
            $this->nextRenewal = $now + self::RENEW_EVERY;
            $this->file = $this->file && fstat($this->file)['nlink'] ? $this->file : null;
        }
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
        if (! file_exists($path) || (is_file($path) && filesize($path) < Facts::MOST_EVENT_BYTES)) {
            @file_put_contents($path, self::encode($event + $this->fields) . "\n", FILE_APPEND);
        }
    }

    private function open(): bool
    {
        @unlink($path = self::path((string) getmypid()));
        [$this->file, $this->length] = [@fopen($path, 'xe') ?: null, Facts::RECORD_BYTES];

        return $this->file !== null;
    }

    /** @param array<string, mixed> $fields */
    public static function encode(array $fields): string
    {
        $lenient = JSON_INVALID_UTF8_SUBSTITUTE | JSON_PARTIAL_OUTPUT_ON_ERROR;

        return (string) json_encode($fields, $lenient | JSON_UNESCAPED_UNICODE | JSON_UNESCAPED_SLASHES);
    }
}
