<?php

namespace App\Jobs;

use Illuminate\Contracts\Queue\ShouldBeUnique;

class UniqueScriptedJob extends ScriptedJob implements ShouldBeUnique
{
    public function uniqueId(): string
    {
        return $this->id;
    }
}
