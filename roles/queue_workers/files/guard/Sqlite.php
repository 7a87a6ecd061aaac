<?php

namespace Stoker\Guard;

use Illuminate\Database\Events\TransactionBeginning;
use Illuminate\Database\SQLiteConnection;
use PDOException;

// SQLite refuses at once, with "database is locked", a transaction that reads and then writes while another writes.
// One that takes the write lock before its first statement waits for its turn instead.
final class Sqlite
{
    /** @var SQLiteConnection|null the connection whose statements are watched */
    private $watched;

    /** @var bool */
    private $isDue = false;

    /** @param array<string, mixed> $queue the config of the queue's connection; with no database, the default counts */
    public static function lockEarly(array $queue): void
    {
        $name = ($queue['driver'] ?? '') === 'database' ? $queue['connection'] ?? null : null;
        [$name, $locker] = [$name ?? config('database.default'), new self()];
        app('events')->listen(TransactionBeginning::class, function (TransactionBeginning $event) use ($name, $locker) {
            if ($event->connection instanceof SQLiteConnection && $event->connection->getName() === $name) {
                $locker->begin($event->connection);
            }
        });
    }

    private function begin(SQLiteConnection $database): void
    {
        $this->isDue = $this->isDue || $database->transactionLevel() === 1;
        if (! method_exists($database, 'beforeExecuting')) {
            $this->lock($database);
        } elseif ($this->watched !== $database) {
            $this->watched = $database->beforeExecuting(function () use ($database): void {
                $this->lock($database);
            });
        }
    }

    private function lock(SQLiteConnection $database): void
    {
        [$isDue, $this->isDue] = [$this->isDue, false];
        try {
            // A write that needs no table and changes no row.
            $isDue && $database->transactionLevel() && $database->getPdo()->exec('PRAGMA incremental_vacuum(1)');
        } catch (PDOException $stillLocked) {
            return; // The transaction goes on as in a plain worker.
        }
    }
}
