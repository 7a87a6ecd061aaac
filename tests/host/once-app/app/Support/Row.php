<?php

namespace App\Support;

use Illuminate\Database\Eloquent\Model;

class Row extends Model
{
    public $timestamps = false;

    public $incrementing = false;

    protected $table = 'cache';

    protected $primaryKey = 'key';

    protected $keyType = 'string';
}
