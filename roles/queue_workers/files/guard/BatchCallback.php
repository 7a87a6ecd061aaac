<?php

namespace Stoker\Guard;

// A callback of a batch, as a step of the attempt. It is no closure, as a listener may serialize the batch.
final class BatchCallback
{
    /** @var string */
    private $step;

    /** @var callable */
    private $callback;

    /** @param callable $callback */
    public function __construct(string $step, $callback)
    {
        [$this->step, $this->callback] = [$step, $callback];
    }

    /** @param mixed ...$arguments */
    public function __invoke(...$arguments): void
    {
        $call = function () use ($arguments): void {
            ($this->callback)(...$arguments);
        };
        ($attempt = Attempt::current()) ? $attempt->once($this->step, $call) : $call();
    }
}
