<?php

namespace Stoker\Guard;

use Illuminate\Database\Connection;
use Illuminate\Database\Events\QueryExecuted;
use Illuminate\Database\SQLiteConnection;
use Illuminate\Redis\RedisManager;
use PDO;
use PDOException;
use Redis;
use Throwable;

// The database transactions of a worker.
final class Transactions
{
    /** @var array<string, Connection> */
    private static $changedSessions = [];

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
        foreach (array_diff_key(self::$changedSessions, $levels) as $name => $connection) {
            $connection->disconnect();
            unset(self::$changedSessions[$name]);
        }

        return $ended + self::discardInRedis();
    }

    // A session without autocommit would open a transaction for the next job.
    public static function watchAutocommit(): void
    {
        app('events')->listen(QueryExecuted::class, function (QueryExecuted $event): void {
            if (stripos($event->sql, 'autocommit') !== false && preg_match('/^\s*set\b/i', $event->sql)) {
                self::$changedSessions[$event->connectionName] = $event->connection;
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

    /** @return array<string, bool> the connections that were left in a MULTI or a pipeline, and so answer nothing */
    private static function discardInRedis(): array
    {
        static $manager;
        $manager = $manager ?? (app()->resolved('redis') ? app('redis') : null);
        $discarded = [];
        foreach ($manager instanceof RedisManager ? $manager->connections() ?? [] : [] as $name => $connection) {
            $client = $connection->client();
            if ($client instanceof Redis && self::isBuffering($client)) {
                $client->discard();
                $discarded["redis:$name"] = true;
            }
        }

        return $discarded;
    }

    private static function isBuffering(Redis $client): bool
    {
        try {
            return (bool) $client->getMode();
        } catch (Throwable $notConnected) {
            return false;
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
