<?php

namespace Stoker\Guard;

use Illuminate\Redis\Connections\PhpRedisConnection;

final class PhpRedis extends PhpRedisConnection
{
    use WaitsForRedis;

    /** @return mixed */
    public function pipeline(?callable $callback = null)
    {
        return $this->outlast(function () use ($callback) {
            return parent::pipeline($callback);
        });
    }

    /** @return mixed */
    public function transaction(?callable $callback = null)
    {
        return $this->outlast(function () use ($callback) {
            return parent::transaction($callback);
        });
    }

    protected function connectAgain(): void
    {
        $this->client = $this->connector ? ($this->connector)() : $this->client;
    }
}
