<?php

namespace App\Jobs;

class ExitingJob extends DyingJob
{
    protected function endWorker(): void
    {
        exit();
    }
}
