<?php

namespace App\Jobs;

use Illuminate\Contracts\Queue\ShouldBeUnique;

/** Dispatches its own twin, which runs only if the unique lock has been freed too soon. */
class UniqueJob extends SoakJob implements ShouldBeUnique
{
    public function uniqueId(): string
    {
        return $this->id;
    }

    protected function perform(): void
    {
        dispatch((new self($this->id, $this->seconds))->onQueue($this->queue));
        parent::perform();
    }
}
