<?php

namespace Laravel\Horizon;

/** Stand-in. The guard hears of a loop's start by this call, in this namespace. */
trait ListensForSignals
{
    protected function listenForSignals(): void
    {
        pcntl_async_signals(true);
    }
}
