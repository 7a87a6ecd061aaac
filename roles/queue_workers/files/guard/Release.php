<?php

namespace Stoker\Guard;

// The release that this process runs in, which a later deploy may delete under it.
final class Release
{
    /** @var string */
    private $folder;

    /** @var string the app's, which leads to the current release */
    private $path;

    /** @var int|false */
    private $inode;

    /** @var bool */
    private $isDeleted = false;

    public function __construct(string $folder)
    {
        [$this->folder, $this->inode] = [$folder, @fileinode($folder)];
        $this->path = getenv('QUEUE_WORKERS_PATH') ?: $folder;
    }

    public static function ofThisProcess(): self
    {
        return new self(dirname(get_included_files()[0]));
    }

    public function isCurrent(): bool
    {
        clearstatcache();

        return @fileinode($this->path) === $this->inode;
    }

    // One look while it is the current release. Deleting takes a while, so otherwise any file that was loaded counts.
    public function isDeleted(): bool
    {
        if ($this->isDeleted || $this->isCurrent()) {
            return $this->isDeleted;
        }
        $own = '~^' . preg_quote($this->folder, '~') . '/(?!storage/|bootstrap/cache/)~';
        foreach (preg_grep($own, get_included_files()) as $file) {
            if (! @file_exists($file)) {
                @file_put_contents('php://stderr', "queue-workers: leaving $this->folder, which has been deleted.\n");

                return $this->isDeleted = true;
            }
        }

        return false;
    }

    // A poll may outlast the release, and must still be able to hand over the job that it has reserved.
    public static function loadJobClasses(): void
    {
        foreach (['DatabaseJob', 'DatabaseJobRecord', 'RedisJob'] as $name) {
            class_exists("Illuminate\\Queue\\Jobs\\$name");
        }
    }

    // Horizon would start each new worker in the same folder, so all of it has to leave.
    public static function endHorizon(): void
    {
        $launcher = (int) getenv('QUEUE_WORKERS_LAUNCHER');
        if ($launcher > 1 && trim((string) @file_get_contents(Record::path("$launcher.slot"))) === 'running') {
            posix_kill($launcher, SIGWINCH);
        }
    }
}
