<?php

namespace App\Support;

use Illuminate\Bus\Batch;

/** Records each time that it is called. */
class BatchCallback
{
    public function __construct(private string $event)
    {
    }

    public function __invoke(Batch $batch): void
    {
        Ledger::append($this->event, $batch->name);
    }
}
