<?php

namespace App\Jobs;

use DomainException;

/** Has one try, and throws until its cause is mended. */
class DoomedJob extends SoakJob
{
    public int $tries = 1;

    protected function perform(): void
    {
        if (file_exists(storage_path('doomed'))) {
            throw new DomainException('The supplier has changed its API.');
        }

        parent::perform();
    }
}
