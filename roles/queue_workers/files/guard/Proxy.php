<?php

namespace Stoker\Guard;

// Stands in for an object, and hands each call of a method to a function.
final class Proxy
{
    /** @var callable(string, mixed[]): mixed */
    private $onCall;

    public function __construct(callable $onCall)
    {
        $this->onCall = $onCall;
    }

    /**
     * @param mixed[] $arguments
     * @return mixed
     */
    public function __call(string $method, array $arguments)
    {
        return ($this->onCall)($method, $arguments);
    }
}
