<?php

namespace Stoker\Guard;

use Illuminate\Redis\Connections\PredisConnection;

final class Predis extends PredisConnection
{
    use WaitsForRedis;

    protected function connectAgain(): void
    {
        $this->client->disconnect(); // It connects at its next command.
    }
}
