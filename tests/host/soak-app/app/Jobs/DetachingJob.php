<?php

namespace App\Jobs;

use App\Support\Ledger;

/** Leaves a child in a session of its own, as a browser does. The child holds a file lock for as long as it lives. */
class DetachingJob extends SoakJob
{
    /** Longer than the soak's retry_after. */
    private const CHILD_SECONDS = 20;

    protected function perform(): void
    {
        $file = storage_path("app/$this->id.child");

        if (! flock(fopen($file, 'c'), LOCK_EX | LOCK_NB)) {
            Ledger::append('found-child', $this->id);
        }

        unlink($file);
        exec(sprintf('setsid flock %s sleep %d > /dev/null 2>&1 &', escapeshellarg($file), self::CHILD_SECONDS));
        parent::perform();
    }
}
