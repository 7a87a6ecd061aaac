<?php

namespace App\Support;

/** A batch's callback. */
class Note
{
    public function __construct(private string $event, private string $id)
    {
    }

    public function __invoke(): void
    {
        Ledger::append($this->event, $this->id);
    }
}
