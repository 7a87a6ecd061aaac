<?php

namespace Stoker\Guard;

use Illuminate\Database\Connection;
use Illuminate\Database\Events\TransactionBeginning;
use Illuminate\Database\SQLiteConnection;
use PDO;
use PDOException;
use Throwable;

// The database transactions of a worker.
final class Transactions
{
    /** @return array<string, int> the depth of each connection that is in one */
    public static function open(): array
    {
        $levels = [];
        foreach (self::connections() as $name => $connection) {
            $pdo = $connection->getRawPdo();
            if ($pdo instanceof PDO && ($connection->transactionLevel() || $pdo->inTransaction())) {
                $levels[$name] = max(1, $connection->transactionLevel());
            }
        }

        return $levels;
    }

    /**
     * Ends those that were opened since `open` gave these levels.
     *
     * @param array<string, int> $levels
     * @return array<string, bool> for each connection, whether that undid writes. MySQL commits by itself at DDL.
     */
    public static function rollBackTo(array $levels): array
    {
        $ended = [];
        foreach (self::connections() as $name => $connection) {
            [$pdo, $level] = [$connection->getRawPdo(), $levels[$name] ?? 0];
            if (! $pdo instanceof PDO) {
                continue;
            }
            if ($connection->transactionLevel() > $level || (! $level && $pdo->inTransaction())) {
                $ended[$name] = $pdo->inTransaction();
                self::rollBack($connection, $level);
            } elseif (! $level && self::rollBackHidden($connection)) {
                $ended[$name] = true;
            }
        }

        return $ended;
    }

    /**
     * SQLite refuses at once, with "database is locked", a transaction that reads and then writes while another writes.
     * One that takes the write lock as it begins waits for its turn instead.
     *
     * @param array<string, mixed> $queue the config of the queue's connection, whose database or the default one counts
     */
    public static function lockSqliteEarly(array $queue): void
    {
        $name = (($queue['driver'] ?? '') === 'database' ? $queue['connection'] ?? null : null)
            ?? config('database.default');
        app('events')->listen(TransactionBeginning::class, function (TransactionBeginning $event) use ($name): void {
            $database = $event->connection;
            $isShared = $database instanceof SQLiteConnection && $database->getName() === $name;
            if ($isShared && $database->transactionLevel() === 1) {
                $database->getPdo()->exec('COMMIT');
                try {
                    $database->getPdo()->exec('BEGIN IMMEDIATE');
                } catch (PDOException $stillLocked) {
                    $database->getPdo()->exec('BEGIN');
                }
            }
        });
    }

    private static function rollBack(Connection $connection, int $level): void
    {
        try {
            $connection->transactionLevel() ? $connection->rollBack($level) : $connection->getPdo()->rollBack();
        } catch (Throwable $error) {
            $connection->disconnect(); // The database then does it.
        }
    }

    // Before 8.4, PHP does not know of a BEGIN that was sent to SQLite as a statement.
    private static function rollBackHidden(Connection $connection): bool
    {
        if (PHP_VERSION_ID >= 80400 || ! $connection instanceof SQLiteConnection) {
            return false;
        }
        try {
            return $connection->getPdo()->exec('ROLLBACK') !== false;
        } catch (PDOException $noneWasOpen) {
            return false;
        }
    }

    /** @return array<string, Connection> */
    private static function connections(): array
    {
        static $manager;
        $manager = $manager ?? (app()->bound('db') ? app('db') : null);

        return $manager ? $manager->getConnections() : [];
    }
}
