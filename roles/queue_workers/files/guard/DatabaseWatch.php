<?php

namespace Stoker\Guard;

use PDO;
use RuntimeException;

// A table tells of no change, so it is asked. All of an app's watches of one table share a file with the queues that
// they want and the last answer. Whichever finds that answer old asks for them all, in one query that locks no row.
final class DatabaseWatch extends Watch
{
    private const EVERY = 0.3;
    private const REST = 20; // times the shorter of the last two queries, so that a large table is asked less often
    private const ANSWERED_WITHIN = 0.02;
    private const WANTED_FOR = 10;
    private const LONGEST_POLL_GAP = 60;

    /** @var array<string, mixed> */
    private $description;

    /** @var callable|null gives a worker's own connection */
    private $database;

    /** @var PDO|null a lookout's */
    private $pdo;

    /** @var int how many queues the app watches */
    private $watched = 1;

    /** @var float since when each look has found the file locked */
    private $shutOut = INF;

    /** @param array<string, mixed> $description */
    public function __construct(array $description, ?callable $database)
    {
        [$this->description, $this->database] = [$description, $database];
    }

    public function look(float $since): float
    {
        if (! $file = @fopen(Record::path($this->description['store'] . '.look'), 'c+e')) {
            throw new RuntimeException('the folder of records takes no file');
        }
        try {
            return flock($file, LOCK_EX | LOCK_NB) ? $this->lookIn($file, $since) : $this->lookAlone($since);
        } finally {
            fclose($file);
        }
    }

    // With the cache's, a poll makes four queries for a queue. This keeps polls and looks to five a second.
    public function pollEvery(): float
    {
        return min(self::LONGEST_POLL_GAP, Facts::IDLE_POLL * $this->watched);
    }

    public function news()
    {
        return null;
    }

    // Whichever has the file may hang in its query, or be frozen.
    private function lookAlone(float $since): float
    {
        $this->shutOut = min($this->shutOut, $now = Clock::now());
        if ($now - max($this->shutOut, $since) < Facts::IDLE_POLL) {
            return self::ANSWERED_WITHIN;
        }

        return $this->ready($this->own()) ? self::READY : Facts::IDLE_POLL;
    }

    /** @return string[] */
    private function own(): array
    {
        return array_map(function (string $queue): string {
            return (int) $this->description['retry_after'] . " $queue";
        }, $this->description['queues']);
    }

    /** @param resource $file */
    private function lookIn($file, float $since): float
    {
        [$now, $own, $this->shutOut] = [Clock::now(), $this->own(), INF];
        $shared = (array) json_decode((string) stream_get_contents($file), true)
            + ['wanted' => [], 'ready' => [], 'asked' => 0, 'took' => 0, 'next' => 0];
        $isRecent = function (float $when) use ($now): bool {
            return $now - $when < self::WANTED_FOR;
        };
        $shared['wanted'] = array_fill_keys($own, $now) + array_filter($shared['wanted'], $isRecent);
        $this->watched = count($shared['wanted']);
        if ($now >= $shared['next'] || $shared['next'] - $now > Facts::IDLE_POLL + 1) {
            $shared['ready'] = $this->ready(array_keys($shared['wanted']));
            $took = Clock::now() - $now;
            $rest = min(Facts::IDLE_POLL, max(self::EVERY, self::REST * min($took, $shared['took'])));
            $shared = ['asked' => $now, 'took' => $took, 'next' => $now + $rest] + $shared;
        }
        rewind($file);
        $text = Record::encode($shared);
        if (@fwrite($file, $text) !== strlen($text) || ! ftruncate($file, strlen($text))) {
            throw new RuntimeException('the folder of records is full');
        }

        return $shared['asked'] >= $since && array_intersect($own, $shared['ready'])
            ? self::READY
            : max(0.001, $shared['next'] - Clock::now());
    }

    /**
     * The conditions are those of DatabaseQueue::getNextAvailableJob().
     *
     * @param string[] $wanted each is a retry_after and a queue
     * @return string[] those with a job
     */
    private function ready(array $wanted): array
    {
        [$pdo, $now] = [$this->database ? ($this->database)() : $this->ownConnection(), time()];
        $tests = array_map(function (string $each) use ($pdo, $now): string {
            [$retryAfter, $queue] = explode(' ', $each, 2);
            $expired = $now - (int) $retryAfter;

            return "exists(select 1 from {$this->description['table']} where queue = {$pdo->quote($queue)}"
                . " and (reserved_at is null and available_at <= $now or reserved_at <= $expired))";
        }, $wanted);
        [$row] = $pdo->query('select ' . implode(', ', $tests))->fetchAll(PDO::FETCH_NUM);

        return array_values(array_intersect_key($wanted, array_filter($row)));
    }

    private function ownConnection(): PDO
    {
        if (! $this->pdo) {
            $server = $this->description['server'];
            $options = [PDO::ATTR_ERRMODE => PDO::ERRMODE_EXCEPTION] + $server['options'];
            $this->pdo = new PDO($server['dsn'], $server['username'], $server['password'], $options);
            array_map([$this->pdo, 'exec'], $server['setup']);
        }

        return $this->pdo;
    }
}
