<?php

namespace App\Providers;

use Illuminate\Database\Events\TransactionBeginning;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\ServiceProvider;

class AppServiceProvider extends ServiceProvider
{
    public function boot(): void
    {
        // SQLite does not wait for the write lock in a transaction that has already read, so two workers would fail
        // each other's pop. An empty write takes the lock first, on every version of Laravel and PHP.
        Event::listen(function (TransactionBeginning $event) {
            if ($event->connection->getDriverName() === 'sqlite') {
                $event->connection->getPdo()->exec('update migrations set batch = batch where 0');
            }
        });
    }
}
