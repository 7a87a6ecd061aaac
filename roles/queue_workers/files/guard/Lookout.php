<?php

namespace Stoker\Guard;

use RuntimeException;
use Throwable;

// Watches the queues of a program at zero, in a PHP with no app in it. Whenever it ends, its launcher starts a worker.
// It keeps a record as an idle worker does, so it is stopped, replaced, counted and held to a time limit like one.
final class Lookout
{
    private const LOOK_LIMIT = 30;

    /** @var bool from USR2 until CONT, as a worker is */
    private static $isPaused = false;

    /** @var array<string, string> the files that the app's config came from, each as it was then */
    private $sources = [];

    // In a worker that has booted. The app's path leads to another artisan after a deploy.
    public function __construct()
    {
        $files = [app()->environmentFilePath(), app()->getCachedConfigPath(), config_path('queue.php')];
        array_push($files, config_path('database.php'), (getenv('QUEUE_WORKERS_PATH') ?: base_path()) . '/artisan');
        foreach ($files as $file) {
            $this->sources[$file] = self::stamp($file);
        }
    }

    /**
     * In the worker that is about to leave. Its launcher finds the file, and starts a lookout.
     *
     * @param array<string, mixed> $description for a Watch
     */
    public function post(array $description, string $release): void
    {
        $file = $description['server']['file'] ?? null;
        $text = serialize([$description, $release, $this->sources, $file ? [$file => @fileinode($file)] : []]);
        if (@file_put_contents(self::orders(), $text) !== strlen($text)) {
            @unlink(self::orders());

            throw new RuntimeException('the folder of records takes no file');
        }
    }

    // Gives the exit status: 0 unless it has failed.
    public static function run(): int
    {
        $record = new Record('');
        register_shutdown_function(function (): void {
            @unlink(Record::path((string) getmypid())); // or it would pass for a poll of the worker that follows
        });
        try {
            $orders = (string) @file_get_contents(self::orders());
            @unlink(self::orders()); // It has the store's password.
            [$description, $release, $sources, $inodes] = unserialize($orders, ['allowed_classes' => false]);
            $record->fields = ['release' => $release, 'ready' => true, 'idle' => true] + $record->fields;
            self::listen();
            self::watch(Watch::of($description), $record, function () use ($sources, $inodes): bool {
                return (new Limits())->scalesToZero && self::areUnchanged($sources, $inodes);
            });

            return 0;
        } catch (Throwable $error) {
            self::tellOf($error);

            return 1;
        }
    }

    // Only the guard's own messages are sure to hold no credentials.
    public static function tellOf(Throwable $error): void
    {
        $cause = get_class($error) === RuntimeException::class && dirname($error->getFile()) === __DIR__
            ? $error->getMessage()
            : get_class($error) . ' ' . $error->getCode();
        @fwrite(STDERR, "queue-workers: a worker polls these queues, as they cannot be watched: $cause\n");
    }

    // Catching CONT is what shows a worker to be in its loop.
    private static function listen(): void
    {
        pcntl_async_signals(true);
        foreach ([SIGWINCH, SIGTERM, SIGUSR2, SIGCONT] as $signal) {
            pcntl_signal($signal, function (int $signal): void {
                in_array($signal, [SIGUSR2, SIGCONT], true) || exit(0);
                self::$isPaused = $signal === SIGUSR2;
            });
        }
        pcntl_sigprocmask(SIG_UNBLOCK, [SIGWINCH]);
    }

    private static function watch(Watch $watch, Record $record, callable $isWanted): void
    {
        $began = Clock::now();
        while ((self::$isPaused || $isWanted()) && posix_kill($record->fields['launcher'], 0)) {
            $record->renew();
            $record->write(State::POLLING, self::LOOK_LIMIT);
            if (($next = self::$isPaused ? INF : $watch->look($began)) === Watch::READY) {
                return;
            }
            $record->write(State::SLEEPING, Facts::IDLE_POLL + self::LOOK_LIMIT);
            Watch::nap(min($next, Facts::IDLE_POLL), self::$isPaused ? null : $watch->news());
        }
    }

    /**
     * After a deploy or a change of config the jobs may go elsewhere, which only a worker can find out.
     *
     * @param array<string, string> $sources
     * @param array<string, int> $inodes of an SQLite database
     */
    private static function areUnchanged(array $sources, array $inodes): bool
    {
        clearstatcache();

        return array_map([self::class, 'stamp'], array_keys($sources)) === array_values($sources)
            && @array_map('fileinode', array_keys($inodes)) === array_values($inodes);
    }

    private static function stamp(string $file): string
    {
        return @fileinode($file) . ' ' . @filectime($file);
    }

    private static function orders(): string
    {
        return Record::path(getenv('QUEUE_WORKERS_LAUNCHER') . '.watch');
    }
}
