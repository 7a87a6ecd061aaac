<?php

namespace Stoker\Guard;

// The release that this process runs in, which a later deploy may delete under it.
final class Release
{
    /** @var string */
    private $folder;

    /** @var string|false the artisan that the app's path leads to */
    private $current;

    /** @var int|false */
    private $inode;

    /** @var bool */
    private $isDeleted = false;

    public function __construct()
    {
        $script = get_included_files()[0];
        [$this->folder, $this->inode] = [dirname($script), @fileinode($script)];
        $this->current = getenv('QUEUE_WORKERS_ARTISAN') ?: $script;
    }

    // One look while it is the current release. Deleting takes a while, so otherwise any file that was loaded counts.
    public function isDeleted(): bool
    {
        clearstatcache();
        if ($this->isDeleted || @fileinode($this->current) === $this->inode) {
            return $this->isDeleted;
        }
        $own = '~^' . preg_quote($this->folder, '~') . '/(?!storage/|bootstrap/cache/)~';
        foreach (preg_grep($own, get_included_files()) as $file) {
            if (! @file_exists($file)) {
                @fwrite(STDERR, "queue-workers: leaving $this->folder, which has been deleted.\n");

                return $this->isDeleted = true;
            }
        }

        return false;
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
