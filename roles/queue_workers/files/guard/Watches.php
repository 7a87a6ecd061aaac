<?php

namespace Stoker\Guard;

use Illuminate\Database\Connection;
use Illuminate\Queue\DatabaseQueue;
use Illuminate\Queue\RedisQueue;
use Illuminate\Queue\Worker;
use PDO;
use Predis\Client as Predis;
use Predis\Connection\NodeConnectionInterface;
use Redis;
use ReflectionMethod;

// Describes a worker's queues for a Watch, in plain values. They come from the connection that the worker has open, so
// that no watch is left on another store than the worker polls.
final class Watches
{
    // A subclass may keep its jobs in another way.
    private const KNOWN = [DatabaseQueue::class, RedisQueue::class, 'Laravel\Horizon\RedisQueue'];
    private const DATABASES = ['mysql', 'mariadb', 'pgsql', 'sqlite'];
    private const ONLY_FOR_THE_APP = [PDO::ATTR_AUTOCOMMIT, PDO::ATTR_STATEMENT_CLASS];
    // What decides which table and which queue a name means: how to set it, and how to ask for it.
    private const SESSION = [
        'mysql' => ['set names' => 'select @@character_set_client'],
        'pgsql' => ['set search_path to' => 'show search_path', 'set client_encoding to' => 'show client_encoding'],
    ];

    // An app's own way to pop may take jobs from any queue.
    public static function knowsPopOf(Worker $worker): bool
    {
        return (new ReflectionMethod($worker, 'getNextJob'))->class === Worker::class && ! (function (): bool {
            return isset(static::$popCallbacks[$this->name ?? '']);
        })->call($worker);
    }

    /**
     * @param string[] $names
     * @return array<string, mixed>|null null: no watch knows this kind of queue
     */
    public static function describe(object $queue, array $names): ?array
    {
        if (! stoker_knows_laravel() || ! in_array(get_class($queue), self::KNOWN, true)) {
            return null;
        }
        $description = $queue instanceof RedisQueue ? self::onRedis($queue, $names) : self::inTable($queue, $names);

        return $description ? $description + ['retry_after' => Objects::get($queue, 'retryAfter')] : null;
    }

    /**
     * @param string[] $names
     * @return array<string, mixed>|null
     */
    private static function onRedis(RedisQueue $queue, array $names): ?array
    {
        $client = $queue->getConnection()->client();
        if ($client instanceof Redis) {
            $server = self::ofPhpRedis($client, Objects::get($queue, 'connection') ?: 'default');
        } elseif ($client instanceof Predis && $client->getConnection() instanceof NodeConnectionInterface) {
            $server = self::ofPredis($client);
        } else {
            return null;
        }

        return [
            'driver' => 'redis',
            'store' => md5("$server[address] $server[database]"),
            'queues' => array_map(function (string $name) use ($queue, $server): string {
                return $server['prefix'] . stoker_queue_key($queue, $name);
            }, $names),
            'server' => $server,
        ];
    }

    /** @return array<string, mixed> */
    private static function ofPhpRedis(Redis $client, string $name): array
    {
        $context = config("database.redis.$name.options.context") ?? config('database.redis.options.context')
            ?? config("database.redis.$name.context") ?? [];
        $login = (array) $client->getAuth();

        return [
            'address' => self::address((string) $client->getHost(), (int) $client->getPort()),
            'tls' => $context['stream'] ?? $context['ssl'] ?? $context,
            'password' => (string) array_pop($login),
            'username' => (string) array_pop($login),
            'database' => (int) $client->getDbNum(),
            'prefix' => (string) $client->getOption(Redis::OPT_PREFIX),
        ];
    }

    /** @return array<string, mixed> */
    private static function ofPredis(Predis $client): array
    {
        [$given, $prefix] = [$client->getConnection()->getParameters(), $client->getOptions()->prefix];
        $host = (in_array($given->scheme, ['tls', 'rediss'], true) ? 'tls://' : '') . $given->host;

        return [
            'address' => self::address($given->scheme === 'unix' ? $given->path : $host, (int) $given->port),
            'tls' => (array) $given->ssl,
            'password' => (string) $given->password,
            'username' => (string) $given->username,
            'database' => (int) $given->database,
            'prefix' => $prefix ? $prefix->getPrefix() : '',
        ];
    }

    private static function address(string $host, int $port): string
    {
        [$scheme, $name] = strpos($host, '://') ? explode('://', $host, 2) : ['tcp', $host];
        if ($name[0] === '/') {
            return "unix://$name";
        }

        return "$scheme://" . (strpos($name, ':') === false || $name[0] === '[' ? $name : "[$name]") . ":$port";
    }

    /**
     * @param string[] $names
     * @return array<string, mixed>|null
     */
    private static function inTable(DatabaseQueue $queue, array $names): ?array
    {
        $database = $queue->getDatabase();
        if (! in_array($database->getDriverName(), self::DATABASES, true)) {
            return null;
        }
        $table = $database->getQueryGrammar()->wrapTable(Objects::get($queue, 'table'));
        $server = self::server($database);

        return [
            'driver' => 'database',
            'store' => md5(serialize([$server['dsn'], $server['setup'], $table])),
            'queues' => array_map([$queue, 'getQueue'], $names),
            'table' => $table,
            'server' => $server,
        ];
    }

    /** @return array<string, mixed> */
    private static function server(Connection $database): array
    {
        [$config, $pdo] = [$database->getConfig(), $database->getPdo()];
        $server = [
            'username' => $config['username'] ?? null,
            'password' => $config['password'] ?? null,
            'options' => array_diff_key($config['options'] ?? [], array_flip(self::ONLY_FOR_THE_APP)),
            'setup' => [],
        ];
        if ($config['driver'] === 'sqlite') {
            $file = $pdo->query('pragma database_list')->fetchAll(PDO::FETCH_NUM)[0][2];

            return $server + ['dsn' => "sqlite:$file", 'file' => $file];
        }
        foreach (self::SESSION[$config['driver'] === 'pgsql' ? 'pgsql' : 'mysql'] as $statement => $question) {
            $server['setup'][] = "$statement " . current($pdo->query($question)->fetchAll(PDO::FETCH_COLUMN));
        }
        $config = isset($config['host']) ? ['host' => current((array) $config['host'])] + $config : $config;

        return $server + ['dsn' => (function () use ($config): string {
            return $this->getDsn($config);
        })->call(app('db.factory')->createConnector($config))];
    }
}
