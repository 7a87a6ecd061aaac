<?php

namespace Stoker\Guard;

use Illuminate\Bus\BatchRepository;
use Illuminate\Bus\DatabaseBatchRepository;
use Illuminate\Contracts\Bus\Dispatcher;
use Illuminate\Queue\CallQueuedHandler;
use Illuminate\Redis\Connections\PhpRedisConnection;
use Illuminate\Redis\Connections\PredisConnection;
use Illuminate\Redis\RedisManager;
use ReflectionClass;

// Puts the guard's parts into a booted app, where that is as the guard knows it.
final class Protections
{
    /** @return string[] what the guard does not know; Unknown in model/record.py has what each turns off */
    public static function install(): array
    {
        Attempt::listen();
        if (! stoker_knows_laravel()) {
            return ['laravel'];
        }
        Locks::watch();
        Transactions::watchAutocommit();
        app()->bound('db') && Databases::waitToConnect(app('db'));
        self::waitForBatches();

        return array_keys(array_filter(['handler' => ! self::replaceHandler(), 'redis' => ! self::waitForRedis()]));
    }

    private static function replaceHandler(): bool
    {
        $methods = [
            '__construct' => 2,
            'call' => 2,
            'failed' => null,
            'getCommand' => 1,
            'dispatchThroughMiddleware' => 2,
            'ensureUniqueJobLockIsReleased' => 1,
            'ensureNextJobInChainIsDispatched' => 1,
            'ensureSuccessfulBatchJobIsRecorded' => 1,
            'ensureFailedBatchJobIsRecorded' => 3,
        ];
        $source = (string) @file_get_contents((new ReflectionClass(CallQueuedHandler::class))->getFileName());
        $isKnown = Objects::canExtend(CallQueuedHandler::class, $methods) && strpos($source, 'through(array_merge(');
        if (! $isKnown || app()->bound(CallQueuedHandler::class)) {
            return false;
        }
        require_once __DIR__ . '/Handler.php';
        app()->bind(CallQueuedHandler::class, function ($app): Handler {
            return new Handler($app->make(Dispatcher::class), $app);
        });

        return true;
    }

    private static function waitForBatches(): void
    {
        if (Objects::canExtend(DatabaseBatchRepository::class, ['find' => 1, 'updateAtomicValues' => 2])) {
            require_once __DIR__ . '/Batches.php';
            app()->extend(BatchRepository::class, function (object $batches): object {
                $isStock = get_class($batches) === DatabaseBatchRepository::class;

                return $isStock ? Objects::copyAs($batches, Batches::class) : $batches;
            });
        }
    }

    private static function waitForRedis(): bool
    {
        $manager = app()->bound('redis') ? app('redis') : null;
        $methods = ['command' => 2, 'eval' => 3, 'pipeline' => 1, 'transaction' => 1];
        if (! $manager instanceof RedisManager || ! Objects::canExtend(PhpRedisConnection::class, $methods)) {
            return ! $manager;
        }
        foreach (['WaitsForRedis', 'PhpRedis', 'Predis'] as $name) {
            require_once __DIR__ . "/$name.php";
        }
        $connector = (function () {
            return $this->connector();
        })->call($manager);
        $waiting = new Proxy(function (string $method, array $arguments) use ($connector): object {
            return self::waitingCopy(Outage::outlast(function () use ($connector, $method, $arguments) {
                return $connector->$method(...$arguments);
            }, [PhpRedis::class, 'isOutage']));
        });
        $manager->extend(Objects::get($manager, 'driver'), function () use ($waiting): Proxy {
            return $waiting;
        });
        Objects::set($manager, 'connections', array_map([self::class, 'waitingCopy'], $manager->connections() ?? []));

        return ! config('database.redis.clusters');
    }

    private static function waitingCopy(object $connection): object
    {
        $subclasses = [PhpRedisConnection::class => PhpRedis::class, PredisConnection::class => Predis::class];
        $subclass = $subclasses[get_class($connection)] ?? null;

        return $subclass ? Objects::copyAs($connection, $subclass) : $connection;
    }
}
