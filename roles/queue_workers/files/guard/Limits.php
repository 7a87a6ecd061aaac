<?php

namespace Stoker\Guard;

// What may change under a running worker, as model/program.py writes it. Horizon's workers have none.
final class Limits
{
    /** @var bool */
    public $isElastic;

    /** @var string a word of Pickup in model/pickup.py */
    public $pickup;

    /** @var bool */
    public $scalesToZero;

    public function __construct()
    {
        $text = (string) @file_get_contents(getenv('QUEUE_WORKERS_LIMITS') ?: '/');
        [$least, $most, $pickup, $toZero] = preg_split('/\s+/', $text) + [0, 0, '', 0];
        [$this->isElastic, $this->pickup, $this->scalesToZero] = [(int) $most > (int) $least, $pickup, (bool) $toZero];
    }
}
