<?php

namespace Stoker\Guard;

use FilesystemIterator;
use RecursiveDirectoryIterator;
use RecursiveIteratorIterator;

// What opcache has written to a folder, as COMPILER/PATH.bin, and the sources of that.
final class CompiledFiles
{
    private const MOST_BYTES = 64 << 20;

    /** @var string */
    private $folder;

    /** @var int */
    private $since = PHP_INT_MIN;

    public function __construct(string $folder)
    {
        $this->folder = $folder;
    }

    // Opcache compares only the date, which a deploy may keep.
    public static function stamp(string $source): string
    {
        return @filemtime($source) . ' ' . @hash_file('xxh128', $source);
    }

    public function clear(): bool
    {
        foreach ($this->entries() as $path => $entry) {
            if (! ($entry->isDir() && ! $entry->isLink() ? @rmdir($path) : @unlink($path))) {
                return false;
            }
        }
        $this->since = (int) (microtime(true) - 0.05); // the clock of files lags

        return true;
    }

    /**
     * Some may have been deleted, and a fork of the boot that filled it may have written more.
     *
     * @param array<string, string> $stamps
     */
    public function areThoseOf(array $stamps): bool
    {
        [$found, $paths] = [0, glob("$this->folder/*", GLOB_ONLYDIR) ?: []];
        while ($path = array_pop($paths)) {
            if (isset($stamps[$this->source($path)])) {
                $found++;
                continue;
            }
            if (! $names = @scandir($path, SCANDIR_SORT_NONE)) {
                return false;
            }
            foreach (array_diff($names, ['.', '..']) as $name) {
                $paths[] = "$path/$name";
            }
        }

        return $found === count($stamps);
    }

    /** @return array<string, string> the stamps of the sources that are as they were at clear(); the rest is deleted */
    public function keepUnchanged(): array
    {
        [$stamps, $bytes] = [[], 0];
        foreach ($this->entries() as $path => $entry) {
            if (! $entry->isFile()) {
                continue;
            }
            $source = $this->source($path);
            $stamp = self::stamp($source);
            clearstatcache();
            $bytes += $entry->getSize();
            if ($bytes <= self::MOST_BYTES && ! $this->hasChanged($source) && ! $this->hasMoved(dirname($source))) {
                $stamps[$source] = $stamp;
            } elseif (! @unlink($path)) {
                $stamps[$source] = 'matches nothing';
            }
        }

        return $stamps;
    }

    private function source(string $path): string
    {
        return (string) strstr(substr($path, strlen($this->folder) + 1, -strlen('.bin')), '/');
    }

    // No tool can keep a ctime.
    private function hasChanged(string $path): bool
    {
        return (@filectime($path) ?: PHP_INT_MAX) >= $this->since;
    }

    // A rename changes both a folder and the one above it.
    private function hasMoved(string $folder): bool
    {
        $above = dirname($folder);

        return $above !== $folder
            && (($this->hasChanged($folder) && $this->hasChanged($above)) || $this->hasMoved($above));
    }

    /** @return iterable<string, \SplFileInfo> */
    private function entries(): iterable
    {
        foreach (new FilesystemIterator($this->folder) as $path => $entry) {
            if ($entry->isDir()) {
                $below = new RecursiveDirectoryIterator($path, FilesystemIterator::SKIP_DOTS);
                yield from new RecursiveIteratorIterator($below, RecursiveIteratorIterator::CHILD_FIRST);
                yield $path => $entry;
            }
        }
    }
}
