<?php

namespace App\Jobs;

use RuntimeException;

/** Throws at the end of its first attempt. */
class ThrowingJob extends SoakJob
{
    protected function perform(): void
    {
        parent::perform();

        if ($this->isFirstTime()) {
            throw new RuntimeException("Job $this->id fails once.");
        }
    }
}
