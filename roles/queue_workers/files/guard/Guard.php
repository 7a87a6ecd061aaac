<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Console\Kernel;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\Worker;
use Illuminate\Queue\WorkerOptions;
use ReflectionClass;
use ReflectionMethod;
use Symfony\Component\Console\Input\ArgvInput;
use Throwable;

// Follows one worker through its loop. It takes WINCH as a request to stop, and blocks that signal during a job, as any
// signal that is handled would cut the job's waits short. The job's children inherit the block.
final class Guard
{
    private const LEAST_POLL_LIMIT = 10;
    private const LONG_POLL = 25; // SQS waits up to 20 s
    private const FIRST_POLL = 60; // more for the first, which connects
    private const LONGEST_TIMEOUT = 365 * 86400; // A longer one means none, and would overflow the jobs table.
    private const NEEDED = [
        'pcntl_async_signals', 'pcntl_signal', 'pcntl_signal_dispatch', 'pcntl_signal_get_handler', 'pcntl_sigprocmask',
        'posix_kill', 'getmypid', 'putenv',
    ];

    /** @var self|null */
    private static $instance;

    /** @var Record */
    private $record;

    /** @var int|false */
    private $pid;

    /** @var Worker|null */
    private $worker;

    /** @var WorkerOptions */
    private $options;

    /** @var int */
    private $pollLimit;

    /** @var Attempt|null */
    private $attempt;

    /** @var SignalState|null */
    private $signals;

    /** @var int of PHP's memory, when the job began */
    private $peak = 0;

    /** @var float when a poll last found no job */
    private $foundNone = -INF;

    /** @var Memory */
    private $memory;

    /** @var Release */
    private $release;

    /** @var Backlog */
    private $backlog;

    /** @var Pickup|null */
    private $pickup;

    /** @var bool */
    private $pollFailed = false;

    /** @var bool */
    private $stopping = false;

    /** @var array<string, int> when each job that outlasts its reservation was last reported */
    private $reported = [];

    public static function isUsable(): bool
    {
        $disabled = preg_split('/[\s,]+/', (string) ini_get('disable_functions'));

        return array_filter(self::NEEDED, 'function_exists') === self::NEEDED
            && ! array_intersect(self::NEEDED, $disabled);
    }

    public static function start(): void
    {
        self::hideFromChildren();
        if (! array_intersect(['queue:work', 'horizon:work'], $_SERVER['argv'] ?? [])) {
            return;
        }
        self::enterRelease();
        $guard = self::$instance = new self();
        $guard->pid = getmypid();
        $guard->release = Release::ofThisProcess();
        $guard->record = new Record(Horizon::supervisorName());
        // If Supervisor has crashed nobody reads the output, and an echo must not end the job.
        ini_set('ignore_user_abort', '1');
        @unlink(Record::path("$guard->pid.stop"));
        pcntl_async_signals(true);
        pcntl_signal(SIGWINCH, function () use ($guard): void {
            $guard->stop();
        });
        pcntl_sigprocmask(SIG_UNBLOCK, [SIGWINCH]);
        $guard->record->write(State::BOOTING, 0);
        register_shutdown_function([self::class, 'tell'], 'leave');
    }

    /**
     * The hooks come in here. No fault of the guard reaches the worker, and a job's fork is not followed.
     *
     * @param mixed ...$arguments
     * @return mixed
     */
    public static function tell(string $method, ...$arguments)
    {
        $guard = self::$instance;
        if (! $guard || $guard->pid !== getmypid()) {
            return null;
        }

        return $guard->worker || $method === 'enterLoop' || $method === 'leave'
            ? $guard->attend($method, ...$arguments)
            : null;
    }

    // Sleeps, and says whether the worker has been asked to stop.
    public static function hearsStopWithin(float $seconds): bool
    {
        pcntl_sigprocmask(SIG_UNBLOCK, [SIGWINCH]);
        usleep((int) ($seconds * 1e6));
        pcntl_sigprocmask(SIG_BLOCK, [SIGWINCH]);

        return self::$instance && self::$instance->wasAskedToStop(true);
    }

    // Leaves from the middle of the loop as Laravel does at its end, which runs the work that jobs have left for then.
    public static function exitNow(): void
    {
        pcntl_sigprocmask(SIG_SETMASK, [SIGWINCH]);
        pcntl_alarm(0);
        try {
            self::$instance && self::$instance->worker->stop(0, self::$instance->options);
            app(Kernel::class)->terminate(new ArgvInput(), 0);
        } catch (Throwable $error) {
            report($error);
        } finally {
            exit(0);
        }
    }

    private static function hideFromChildren(): void
    {
        $own = getenv('QUEUE_WORKERS_INI_SCAN_DIR');
        putenv($own === false ? 'PHP_INI_SCAN_DIR' : "PHP_INI_SCAN_DIR=$own");
        unset($_SERVER['PHP_INI_SCAN_DIR'], $_ENV['PHP_INI_SCAN_DIR']);
        $_SERVER += $own === false ? [] : ['PHP_INI_SCAN_DIR' => $own];
    }

    // Where no verdict names the release, the link may have moved between the launcher's cd and PHP's start.
    // Relative paths belong to the code that runs.
    private static function enterRelease(): void
    {
        $script = get_included_files()[0];
        if (basename($script) === 'artisan' && function_exists('chdir')) {
            @chdir(dirname($script));
        }
    }

    /**
     * @param mixed ...$arguments
     * @return mixed
     */
    private function attend(string $method, ...$arguments)
    {
        try {
            return $this->$method(...$arguments);
        } catch (Throwable $error) {
            // The message may hold credentials.
            $place = $error->getFile() . ':' . $error->getLine();
            @fwrite(STDERR, 'queue-workers guard: ' . get_class($error) . " at $place\n");
        }
    }

    private function stop(): void
    {
        if (! $this->worker) { // It is still booting, or its loop is not Laravel's: do as without a guard.
            $this->stopping || posix_kill($this->pid, SIGTERM);
            $this->stopping = true;

            return;
        }
        // PHP calls this for each signal that it has queued, even after an exit.
        $isFirst = ! $this->stopping;
        $this->stopping = $this->worker->shouldQuit = true;
        foreach ($isFirst && ! $this->attempt ? debug_backtrace() : [] as $frame) {
            if ($frame['function'] === 'command' && ($frame['args'][0] ?? null) === 'blpop') {
                self::exitNow(); // It holds no job yet, and would take one next.
            }
        }
    }

    // A job's own handler may have taken the signal, so whoever asks also leaves a file. If the launcher was killed,
    // nobody would ever ask.
    private function wasAskedToStop(bool $mayHaveMissed): bool
    {
        $hasMissed = $mayHaveMissed && file_exists(Record::path("$this->pid.stop"));
        if ($hasMissed || ! posix_kill($this->record->fields['launcher'], 0) || $this->hasLostRelease()) {
            $this->stopping = $this->worker->shouldQuit = true;
        }

        return $this->stopping;
    }

    private function hasLostRelease(): bool
    {
        $isDeleted = $this->release->isDeleted();
        $isDeleted && $this->record->fields['supervisor'] && Release::endHorizon();

        return $isDeleted;
    }

    /** @param array<string, mixed>[] $trace */
    private function enterLoop(array $trace): void
    {
        $daemon = current(array_filter($trace, function (array $frame): bool {
            return $frame['function'] === 'daemon' && ($frame['object'] ?? null) instanceof Worker;
        }));
        if ($this->worker || ! $daemon || ! self::recognises($daemon['object'])) {
            return;
        }
        [$connection, $queues, $this->options] = $daemon['args'];
        $config = self::configOf($connection);
        $isKnown = in_array($config['driver'] ?? '', ['database', 'redis'], true);
        $blocksFor = stoker_block_time($config)['first'] + ($isKnown ? 0 : self::LONG_POLL);
        // An app's own way to pop may block on each queue.
        $this->pollLimit = max(self::LEAST_POLL_LIMIT, (int) $this->options->timeout)
            + $blocksFor * count(explode(',', $queues));
        $this->record->fields['release'] = (string) realpath(base_path());
        $this->record->fields['booted_memory'] = function_exists('getrusage') ? (int) Memory::resident() : 0;
        $this->backlog = new Backlog($queues);
        $this->memory = new Memory($this->options);
        $this->worker = $daemon['object'];
        $this->worker->shouldQuit = $this->worker->shouldQuit || $this->stopping;
        $isKnown || $this->doesNotKnow('driver');
        Mark::renew() || $this->doesNotKnow('marks');
        $this->attend('protect', $config) || $this->doesNotKnow('laravel');
        $this->attend('preparePickup', $connection, $queues);
        $this->record->write(State::POLLING, self::FIRST_POLL + $this->pollLimit);
        if ($this->wasAskedToStop(false)) {
            exit(0);
        }
    }

    /** @param array<string, mixed> $config of the queue's connection */
    private function protect(array $config): bool
    {
        Objects::set(app(), 'terminatingCallbacks', array_merge([function (): void {
            self::tell('terminate');
        }], Objects::get(app(), 'terminatingCallbacks')));
        Sqlite::lockEarly($config);
        Release::loadJobClasses();
        RestartSignal::filter($this->worker, $this->release);
        array_map([$this, 'doesNotKnow'], Protections::install());

        return true;
    }

    private function preparePickup(string $connection, string $queues): void
    {
        $enter = function (string $state): bool {
            $this->record->renew();
            $sleep = $state === State::SLEEPING ? max($this->options->sleep, Facts::IDLE_POLL) : 0;
            $this->enter($state, $sleep + $this->pollLimit);

            return $this->worker->shouldQuit;
        };
        $this->pickup = new Pickup($this->worker, $connection, $queues, $this->options, $this->record, $enter);
    }

    private function doesNotKnow(string $what): void
    {
        if (strpos($this->record->fields['unknown'], $what) === false) {
            $this->record->fields['unknown'] .= "$what ";
        }
    }

    // Whether the worker's loop calls the hooks. With only some of them, a job would pass for a poll that hangs.
    private static function recognises(Worker $worker): bool
    {
        $classes = array_map(function (string $name) use ($worker): string {
            return (new ReflectionMethod($worker, $name))->class;
        }, ['registerTimeoutHandler', 'resetTimeoutHandler', 'sleep']);
        $source = (string) @file_get_contents((new ReflectionClass(Worker::class))->getFileName());

        return array_unique($classes) === [Worker::class] && preg_match('/ pcntl_alarm\(0.* sleep\(\$/s', $source);
    }

    /** @return array<string, mixed> */
    private static function configOf(string $connection): array
    {
        $all = config('queue.connections');

        return $all[$all[$connection]['connections'][0] ?? $connection] ?? []; // A failover pops its first.
    }

    /** @param mixed[] $arguments */
    private function afterPoll(array $arguments, int $timeout): void
    {
        if ($this->attempt) {
            return; // a worker that a job runs
        }
        $fields = &$this->record->fields;
        $fields['ready'] = $fields['ready'] || ! $this->pollFailed;
        $fields['failed_polls'] = $this->pollFailed ? $fields['failed_polls'] + 1 : 0;
        [$hasFailed, $this->pollFailed] = [$this->pollFailed, false];
        $fields['idle'] = true;
        foreach ($arguments as $argument) { // The job's place among them depends on Laravel's version.
            if ($argument instanceof Job) {
                $fields['idle'] = false;
                $this->pickup && $this->pickup->endIdling();
                $this->hasLostRelease() && self::leaveWithout($argument);
                $this->beginJob($argument, $timeout > self::LONGEST_TIMEOUT ? 0 : $timeout);
            }
        }
        $this->foundNone = $fields['idle'] && ! $hasFailed ? Clock::now() : $this->foundNone;
    }

    // The release was deleted while the worker waited for this job.
    private static function leaveWithout(Job $job): void
    {
        try {
            ($reservation = Reservation::of($job)) ? $reservation->giveBack(0) : $job->release();
        } finally {
            self::exitNow();
        }
    }

    private function beginJob(Job $job, int $timeout): void
    {
        $this->signals = $this->signals ?? new SignalState();
        pcntl_sigprocmask(SIG_BLOCK, [SIGWINCH]);
        $attempt = $this->attempt = new Attempt($this->record, $job);
        $this->record->attempt = ['job' => 'a job', 'timeout' => $timeout, 'mark' => Mark::renew()];
        try {
            $this->record->attempt = $this->describe($job) + $this->record->attempt;
            $attempt->reservation ? $this->attend('leaveIfNotToRun', $attempt) : $this->doesNotKnow('driver');
            $this->secure($attempt->reservation, $timeout);
            $this->peak = memory_get_peak_usage(true);
            if ($counts = $this->backlog->count($job)) {
                $this->record->fields = $counts + $this->record->fields;
            }
        } finally {
            $this->record->renew();
            $attempt->begin(State::IN_JOB, $timeout);
        }
    }

    /** @return array<string, mixed> */
    private function describe(Job $job): array
    {
        $payload = (array) $job->payload();
        $name = $payload['displayName'] ?? $payload['job'] ?? null;
        [$connection, $queue] = [$job->getConnectionName(), (string) $job->getQueue()];

        return [
            'job' => is_string($name) ? substr($name, 0, 200) : 'a job',
            'connection' => $connection,
            'queue' => substr($queue, 0, 255),
            'queue_key' => "$connection:" . substr(preg_replace('~^https://.*/~', '', $queue), 0, 200),
            'own_timeout' => isset($payload['timeout']),
            'id' => substr((string) $job->getJobId(), 0, 64),
            'uuid' => $payload['uuid'] ?? null,
            'attempts' => $job->attempts(),
            'known' => Reservation::isSupported($job),
            'retry_after' => $this->attempt->reservation->retryAfter ?? null, // A deploy may change it.
            'began' => (int) Clock::now(),
            'wait' => Ending::waitOf($job, $payload, Clock::now() - $this->foundNone),
            'tries' => (int) $this->options->maxTries,
            'backoff' => substr((string) $this->options->backoff, 0, 200),
        ];
    }

    private function leaveIfNotToRun(Attempt $attempt): void
    {
        if (EarlierAttempt::prevents($attempt->job, $attempt->reservation)) {
            $attempt->abandon();
            [$this->attempt, $this->record->attempt] = [null, []];
            self::exitNow();
        }
    }

    // Makes the reservation outlast the job.
    private function secure(?Reservation $reservation, int $timeout): void
    {
        if ($reservation ? ! $reservation->endsTooSoon($timeout) : $timeout && $timeout <= $this->options->timeout) {
            return;
        }
        $kind = 'not-extended';
        try {
            if ($reservation) {
                $reservation->hold($timeout ?: Reservation::LONGEST);
                $kind = 'extended';
            }
        } finally {
            $name = $this->record->attempt['job'];
            $wasValid = $kind === 'extended' && $reservation->leavesMargin($timeout);
            if (! $wasValid && ($this->reported["$name $timeout"] ?? 0) < time() - 600) {
                $this->reported = ["$name $timeout" => time()] + array_slice($this->reported, 0, 100, true);
                $this->record->report(['kind' => $kind, 'job' => $name, 'limit' => $timeout]);
            }
        }
    }

    // Laravel's alarm has struck. Its handler may now record the failure, which must not be cut short.
    private function skipsTimeout(): bool
    {
        if (! $this->attempt) {
            $this->record->write(State::TIMED_OUT, Attempt::STORE_LIMIT);

            return false;
        }
        if ($this->attempt->excusesAlarm()) {
            pcntl_alarm(Attempt::LEAST_TO_FINISH);

            return true;
        }
        $counts = $this->attempt->timeOut(! $this->killsOnTimeout());
        $counts || posix_kill($this->pid, SIGKILL);

        return false;
    }

    // That handler has not ended the worker. Unless that is by design it has thrown, as it does if it needs a class
    // that the job was just loading. Laravel would then neither delete nor release the job, so the closer takes over.
    private function outliveTimeout(?Throwable $error): void
    {
        if (! $this->attempt) {
            return;
        }
        if (! $this->attempt->leavesFailure() && ! $this->killsOnTimeout()) {
            $this->attempt->surviveTimeout();

            return;
        }
        try {
            $error && report($error);
        } finally {
            posix_kill($this->pid, SIGKILL);
        }
    }

    private function killsOnTimeout(): bool
    {
        return $this->worker::$killOnTimeout ?? true;
    }

    // Whether the caller is a worker that the job itself runs, as with Artisan::call('queue:work').
    private function isInsideJob(): bool
    {
        return $this->attempt
            && in_array('runJob', array_column(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS), 'function'), true);
    }

    private function endTurn(): void
    {
        $this->isInsideJob() || $this->enter(State::POLLING, $this->pollLimit);
    }

    /**
     * The worker is about to sleep: when idle, to rest after a job, while it is paused, or after a poll that failed.
     *
     * @param array<string, mixed>[] $trace
     */
    private function skipsSleep(float $seconds, array $trace): bool
    {
        $caller = $trace[2]['function'] ?? '';
        if (! in_array($caller, ['daemon', 'pauseWorker', 'getNextJob'], true) || $this->isInsideJob()) {
            return false;
        }
        $this->pollFailed = $caller === 'getNextJob';
        $this->record->fields['ready'] = $this->record->fields['ready'] || $caller === 'pauseWorker';
        $this->record->fields['idle'] = $this->record->fields['idle'] || $caller !== 'daemon';
        $this->record->renew();
        $this->enter(State::SLEEPING, $seconds + $this->pollLimit);
        pcntl_alarm(0); // Laravel's would end an idle worker whose host has stood still.
        History::flush(false);
        $foundNone = $caller === 'daemon' && $this->record->fields['idle'] && ! $this->record->fields['failed_polls'];

        return $this->stopping || ($this->pickup && $this->waitsForJob($foundNone, $seconds)) || $this->stopping;
    }

    // Whether that has taken the place of the sleep.
    private function waitsForJob(bool $foundNone, float $seconds): bool
    {
        if (! $foundNone) {
            $this->pickup->endIdling();

            return false;
        }
        $hasWaited = $this->pickup->waits($seconds);
        $this->foundNone = max($this->foundNone, Clock::now() - max($seconds, Facts::IDLE_POLL));

        return $hasWaited;
    }

    // Goes on to a state between jobs.
    private function enter(string $state, float $limit): void
    {
        $attempt = $this->attempt;
        $attempt && $this->attend('endJob', $attempt);
        $this->attempt = null;
        $this->record->write($state, $limit);
        $this->wasAskedToStop($attempt && $this->signals->restore());
    }

    private function endJob(Attempt $attempt): void
    {
        // The peak is the process's. One that this job did not raise belongs to an earlier job.
        $memory = ($peak = memory_get_peak_usage(true)) > $this->peak ? $peak : memory_get_usage(true);
        [$known, $ending] = [$this->record->attempt + $this->record->fields, Ending::of($attempt)];
        try {
            $attempt->end();
        } finally {
            History::add($known, $ending + ['memory' => $memory]);
        }
        $this->memory->check();
    }

    // The app is about to run its terminating callbacks, such as those of dispatchAfterResponse().
    private function terminate(): void
    {
        if (! $this->attempt) {
            pcntl_sigprocmask(SIG_BLOCK, [SIGWINCH]);
            $this->record->write(State::TERMINATING, Facts::BACKGROUND_LIMIT);
        }
    }

    // A worker that ends in an attempt leaves that in its record, for the watchdog.
    private function leave(): void
    {
        $this->attempt || $this->record->write(State::EXITED, 0);
        History::flush(true);
        $this->pickup && $this->pickup->endIdling();
    }
}
