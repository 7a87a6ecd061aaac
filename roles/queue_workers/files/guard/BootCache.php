<?php

namespace Stoker\Guard;

use Throwable;

// An app's compiled PHP, for as long as a process boots. One boot fills it, alone, and lists each source in an index.
// Another uses it only once it has read all those sources and found them the same, and writes nothing.
final class BootCache
{
    private const PATIENCE = 4; // seconds, from its start, for which a fill is waited for
    private const REFILL_AFTER = 10; // seconds, if a fill has left much out or was for other settings
    private const MOSTLY = 0.8;
    private const LEAST_FREE_BYTES = 256 << 20;

    /** @var self|null */
    private static $open;

    /** @var string */
    private $folder;

    /** @var resource the index, which is also the lock */
    private $index;

    /** @var string */
    private $release;

    /** @var string */
    private $key;

    /** @var string the text of an index that does not hold */
    private $rejected = '';

    /** @var bool */
    private $mayFill;

    /** @var CompiledFiles|null while it fills */
    private $filling;

    /** @var int */
    private $pid;

    // At any doubt the app boots with no cache.
    public static function open(string $folder, bool $mayFill = true): void
    {
        if (self::$open || ! Opcache::turnOn($folder)) {
            return;
        }
        $cache = self::$open = new self();
        [$cache->folder, $cache->pid, $cache->mayFill] = [$folder, getmypid(), $mayFill];
        $cache->release = (string) getcwd();
        $cache->key = md5(serialize([$cache->release, Opcache::compiler()]));
        try {
            $cache->index = @fopen("$folder/index", $mayFill ? 'c+e' : 're');
            $cache->index && stream_set_read_buffer($cache->index, 0); // others write it
            $isUsable = $cache->index && ($mayFill ? $cache->readOrFill() : $cache->read() !== null);
        } catch (Throwable $error) {
            $isUsable = false;
        }
        $isUsable ? register_shutdown_function([self::class, 'close'], false) : self::close();
    }

    // Jobs and tasks load their code as they would with no cache.
    public static function close(bool $hasBooted = true): void
    {
        [$cache, self::$open] = [self::$open, null];
        if (! $cache) {
            return;
        }
        Opcache::turnOff();
        if ($cache->index && $cache->pid === getmypid()) {
            try {
                $cache->filling && $cache->writeIndex($hasBooted);
            } catch (Throwable $error) {
                // With no index, the next boot starts afresh.
            }
            flock($cache->index, LOCK_UN);
        }
    }

    private function readOrFill(): bool
    {
        $deadline = hrtime(true) + self::PATIENCE * 1e9;
        while (! $this->isNewForOtherSettings()) {
            $index = $this->read();
            if ($index && ($index['complete'] || $this->age() < self::REFILL_AFTER)) {
                return true;
            }
            if (flock($this->index, LOCK_EX | LOCK_NB)) {
                return $this->fill();
            }
            $isFillLate = ! fstat($this->index)['size'] && $this->age() > self::PATIENCE;
            if ($index || $isFillLate || hrtime(true) > $deadline) {
                return $this->read() !== null;
            }
            usleep(50000);
        }

        return false;
    }

    // Programs whose php_ini differ would otherwise fill it in turns, and each wait for the others.
    private function isNewForOtherSettings(): bool
    {
        $index = $this->age() < self::REFILL_AFTER ? json_decode($this->text(), true) : null;

        return ($index['release'] ?? null) === $this->release && $index['key'] !== $this->key;
    }

    /** @return array<string, mixed>|null the index if all of it holds, and then this process shares the lock */
    private function read(): ?array
    {
        // Boots that checked the same index again and again would leave none of them the lock to fill with.
        if ($this->text() === $this->rejected || ! flock($this->index, LOCK_SH | LOCK_NB)) {
            return null;
        }
        $index = json_decode($text = $this->text(), true);
        $holds = ($index['key'] ?? null) === $this->key;
        foreach ($holds ? $index['stamps'] : [] as $source => $stamp) {
            $holds = $holds && CompiledFiles::stamp($source) === $stamp;
        }
        $holds = $holds && (new CompiledFiles($this->folder))->areThoseOf($index['stamps']);
        if (! $holds) {
            // The wait for a fill starts now, so that a boot which hangs with the lock does not delay each later one.
            $this->rejected = $this->mayFill && ftruncate($this->index, 0) ? '' : $text;
            flock($this->index, LOCK_UN);
        }

        return $holds ? $index : null;
    }

    private function text(): string
    {
        rewind($this->index);

        return (string) stream_get_contents($this->index);
    }

    private function fill(): bool
    {
        $files = new CompiledFiles($this->folder);
        $isEmpty = ftruncate($this->index, 0) && $files->clear();
        if (! $isEmpty || disk_free_space($this->folder) < self::LEAST_FREE_BYTES) {
            return false;
        }
        $this->filling = $files;
        Opcache::allowWrites();

        return true;
    }

    private function writeIndex(bool $hasBooted): void
    {
        $stamps = $this->filling->keepUnchanged();
        $isComplete = $hasBooted && count($stamps) >= self::MOSTLY * count(get_included_files());
        $index = ['release' => $this->release, 'key' => $this->key, 'complete' => $isComplete, 'stamps' => $stamps];
        rewind($this->index) && @fwrite($this->index, (string) json_encode($index, JSON_UNESCAPED_SLASHES));
    }

    private function age(): int
    {
        return abs(time() - fstat($this->index)['mtime']);
    }
}
