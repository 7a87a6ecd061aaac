<?php

namespace Laravel\Horizon\Console;

use Closure;
use Illuminate\Console\Command;
use Laravel\Horizon\Child;
use Laravel\Horizon\ListensForSignals;

/** Stand-in. What a master and a supervisor share: once a second they act on signals and look after their children. */
abstract class ParentCommand extends Command
{
    use ListensForSignals;

    /** @var Child[] */
    protected array $children = [];

    protected bool $stopping = false;

    private bool $paused = false;

    /** The pause or resumption that has yet to be passed on. */
    private ?int $request = null;

    abstract protected function announce(string $status): void;

    abstract protected function tend(): void;

    /** Throws while Redis is down, and is then called again. */
    abstract protected function drain(): void;

    protected function superviseUntilStopped(): int
    {
        $this->listenForSignals();
        pcntl_signal(SIGTERM, fn () => $this->stopping = true);
        pcntl_signal(SIGUSR2, fn () => $this->request = SIGUSR2);
        pcntl_signal(SIGCONT, fn () => $this->request = SIGCONT);
        $this->announce('running');

        do {
            sleep(1);
        } while (! rescue(fn () => $this->turn(), false));

        return 0;
    }

    /** Whether it was the last one. */
    protected function turn(): bool
    {
        if ($this->stopping) {
            $this->drain();

            return true;
        }

        if ($signal = $this->request) {
            [$this->request, $this->paused] = [null, $signal === SIGUSR2];
            $this->signalChildren($signal);
        }

        // First, because Horizon starts nothing while Redis is down.
        $this->announce($this->paused ? 'paused' : 'running');

        if (! $this->paused) {
            $this->tend();
        }

        return false;
    }

    protected function signalChildren(int $signal): void
    {
        foreach ($this->children as $child) {
            $child->signal($signal);
        }
    }

    protected function awaitChildren(float $seconds = INF): void
    {
        $deadline = microtime(true) + $seconds;

        while (array_filter($this->children, fn ($child) => $child->running()) && microtime(true) < $deadline) {
            sleep(1);
        }
    }

    protected function relay(): Closure
    {
        return fn (string $text) => $this->output->write($text);
    }
}
