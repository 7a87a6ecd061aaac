<?php

namespace Stoker\Guard;

use Closure;
use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseManager;
use PDO;
use PDOException;
use Throwable;

// Makes the app's databases outlast an outage. Laravel connects again, once, when a statement finds its connection lost
// or read-only, so it is enough that connecting waits. Only a transaction has to be tried again as a whole.
final class Databases
{
    private const IS_READ_ONLY = [
        'mysql' => "select @@read_only not in ('0', 'OFF')",
        'pgsql' => "select current_setting('transaction_read_only')::boolean::int",
    ];

    // No wait cures a bad value, a broken constraint or a wrong statement.
    public static function isOutage(Throwable $error): bool
    {
        return $error instanceof PDOException && ! preg_match('/^SQLSTATE\[(22|23|42)/', $error->getMessage());
    }

    public static function waitToConnect(DatabaseManager $manager): void
    {
        $factory = Objects::get($manager, 'factory');
        Objects::set($manager, 'factory', new Proxy(function (string $method, array $arguments) use ($factory) {
            $made = $factory->$method(...$arguments);
            $made instanceof Connection && self::wrapConnecting($made);

            return $made;
        }));
        array_map([self::class, 'wrapConnecting'], $manager->getConnections());
    }

    /**
     * Runs a function that makes one transaction. Inside another transaction it cannot be tried again.
     *
     * @return mixed
     */
    public static function transact(Connection $database, callable $transaction)
    {
        if ($database->transactionLevel()) {
            return $transaction();
        }

        return Outage::outlast(function () use ($database, $transaction) {
            try {
                return $transaction();
            } catch (PDOException $error) {
                $database->disconnect(); // Laravel does not know every way in which a connection is lost.

                throw $error;
            }
        }, [self::class, 'isOutage']);
    }

    private static function wrapConnecting(Connection $connection): void
    {
        foreach (['pdo', 'readPdo'] as $property) {
            $connect = Objects::get($connection, $property);
            $connect instanceof Closure && Objects::set($connection, $property, function () use ($connect) {
                $mustWrite = Attempt::ending() && self::followsRefusedWrite();

                return Outage::outlast(function () use ($connect, $mustWrite) {
                    return $mustWrite ? self::writable($connect()) : $connect();
                }, [self::class, 'isOutage']);
            });
        }
    }

    private static function followsRefusedWrite(): bool
    {
        foreach (debug_backtrace() as $frame) {
            if ($frame['function'] === 'tryAgainIfCausedByLostConnection') {
                return (bool) preg_match('/read.only/i', $frame['args'][0]->getPrevious()->getMessage());
            }
        }

        return false;
    }

    private static function writable(PDO $pdo): PDO
    {
        $question = self::IS_READ_ONLY[$pdo->getAttribute(PDO::ATTR_DRIVER_NAME)] ?? null;
        if ($question && $pdo->query($question)->fetchColumn()) {
            throw new PDOException('The database is read-only.');
        }

        return $pdo;
    }
}
