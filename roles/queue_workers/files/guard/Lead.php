<?php

namespace Stoker\Guard;

use RuntimeException;

// Of an app's idle workers with the same queues one leads, and watches the store. The others wait for a bell, which it
// rings when it has something else to do. So neither an idle queue nor a push costs more with more workers.
final class Lead
{
    private const SILENT_AFTER = 2 * Facts::IDLE_POLL;

    /** @var resource a named pipe */
    public $bell;

    /** @var resource locked by the leader, which writes the time there */
    private $lock;

    /** @var bool */
    private $isMine = false;

    public function __construct(string $name)
    {
        @posix_mkfifo($bell = Record::path("$name.bell"), 0600);
        [$this->bell, $this->lock] = [@fopen($bell, 'r+e'), @fopen(Record::path("$name.lead"), 'c+e')];
        if (! $this->bell || ! $this->lock || @filetype($bell) !== 'fifo') {
            throw new RuntimeException('the folder of records takes no file');
        }
        stream_set_blocking($this->bell, false);
        stream_set_read_buffer($this->lock, 0);
    }

    // Whether this worker leads. One that takes over has no use for the rings so far, as it looks next.
    public function take(): bool
    {
        if (! $this->isMine && $this->isMine = flock($this->lock, LOCK_EX | LOCK_NB)) {
            $this->hasRung();
        }
        $this->isMine && rewind($this->lock) && @fwrite($this->lock, sprintf('%16.2F', Clock::now()));

        return $this->isMine;
    }

    // Has another idle worker poll, if there is one.
    public function pass(): void
    {
        $this->isMine && flock($this->lock, LOCK_UN);
        $this->isMine = false;
        @fwrite($this->bell, '.');
    }

    public function hasRung(): bool
    {
        return (string) @fread($this->bell, 8192) !== '';
    }

    // The leader hangs, or has been frozen.
    public function isSilent(): bool
    {
        rewind($this->lock);

        return Clock::now() - (float) fread($this->lock, 16) > self::SILENT_AFTER;
    }

    public function isDeleted(): bool
    {
        return ! fstat($this->lock)['nlink'] || ! fstat($this->bell)['nlink'];
    }
}
