<?php

namespace App\Jobs;

use App\Support\Row;
use Illuminate\Queue\SerializesModels;

class ModelJob extends ScriptedJob
{
    use SerializesModels;

    public Row $model;

    public function __construct(string $id, string $deeds)
    {
        parent::__construct($id, $deeds);
        $this->model = Row::forceCreate(['key' => "model-$id", 'value' => '', 'expiration' => 2_000_000_000]);
    }
}
