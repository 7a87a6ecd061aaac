<?php

namespace App\Jobs;

use Illuminate\Support\Facades\DB;

/** Returns with a transaction open. */
class LeakingJob extends SoakJob
{
    protected function perform(): void
    {
        parent::perform();
        DB::beginTransaction();
        $this->writeRow("$this->id.uncommitted");
    }
}
