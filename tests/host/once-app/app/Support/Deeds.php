<?php

namespace App\Support;

use App\Jobs\ScriptedJob;
use Illuminate\Contracts\Bus\Dispatcher;
use Illuminate\Database\Events\QueryExecuted;
use Illuminate\Queue\Jobs\RedisJob;
use Illuminate\Queue\RedisQueue;
use Illuminate\Redis\Events\CommandExecuted;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;
use RuntimeException;
use Throwable;

/** What a ScriptedJob can do. */
class Deeds
{
    public function __construct(private ScriptedJob $job)
    {
    }

    public function sleep(string $seconds): void
    {
        Work::sleep($this->job->id, (float) $seconds);
    }

    public function block(string $seconds): void
    {
        Work::socket($this->job->id, (float) $seconds);
    }

    /** Until the test lets it go on. */
    public function gate(): void
    {
        Ledger::append('gate', $this->job->id);
        while (! file_exists(storage_path("open-{$this->job->id}"))) {
            usleep(50_000);
        }
    }

    /** The gate comes after so many further calls to a store, so that an outage can begin there. */
    public function gateAfter(string $calls): void
    {
        $left = (int) $calls;
        $left || $this->gate();
        Event::listen([QueryExecuted::class, CommandExecuted::class], function () use (&$left): void {
            --$left === 0 && $this->gate();
        });
    }

    public function hoard(string $megabytes): void
    {
        ini_set('memory_limit', '-1');
        $held = str_repeat('x', (int) $megabytes << 20);
        $this->gate();
    }

    public function throw(): void
    {
        throw new RuntimeException("Job {$this->job->id} was told to fail.");
    }

    public function fail(): void
    {
        $this->job->fail(new RuntimeException("Job {$this->job->id} has given up."));
    }

    public function release(): void
    {
        $this->job->release();
    }

    public function delete(): void
    {
        $this->job->delete();
    }

    public function rollBack(): void
    {
        DB::rollBack();
    }

    public function throwOnce(): void
    {
        if (! file_exists($file = storage_path("threw-{$this->job->id}"))) {
            touch($file);
            $this->throw();
        }
    }

    public function deleteModel(): void
    {
        $this->job->model->delete();
    }

    /** Runs another job, with a lock, which dies in the first attempt of this one. */
    public function runLocked(): void
    {
        $id = "{$this->job->id}-inner";
        dispatch_sync(new ScriptedJob($id, $this->job->attempts() === 1 ? 'die:kill' : '', ['lock' => $id]));
    }

    public function seeQueue(): void
    {
        $job = $this->job->job;
        if ($job instanceof RedisJob && ! $job->getRedisQueue() instanceof RedisQueue) {
            Ledger::append('strange-queue', $this->job->id);
        }
    }

    public function append(): void
    {
        $this->job->chained[] = serialize(new ScriptedJob("{$this->job->id}-added"));
    }

    public function write(): void
    {
        $row = ['key' => "row-{$this->job->id}", 'value' => '', 'expiration' => 2_000_000_000];
        DB::table('cache')->insert($row);
    }

    public function readThenWrite(): void
    {
        DB::transaction(function (): void {
            DB::table('cache')->count();
            usleep(5_000);
            $this->write();
        });
    }

    public function begin(string $how): void
    {
        match ($how) {
            '' => DB::beginTransaction(),
            'raw' => DB::unprepared('BEGIN'),
            'redis' => app('redis')->multi(),
            'always' => DB::getDriverName() === 'sqlite' || DB::unprepared('SET autocommit = 0'),
        };
    }

    /** A class of the database's driver is slow to load. Until it has, no other code can connect either. */
    public function loadDriver(string $seconds): void
    {
        spl_autoload_register(fn (string $class) => $class === SlowDriver::class && sleep((int) $seconds));
        DB::extend(DB::getDefaultConnection(), fn () => new SlowDriver());
        DB::purge();
        DB::connection();
    }

    public function changeSchema(): void
    {
        DB::statement('create table if not exists made_by_a_job (id int)');
    }

    public function die(string $how): void
    {
        match ($how) {
            'exit' => exit(0),
            'kill' => posix_kill(getmypid(), SIGKILL),
            'memory' => ini_set('memory_limit', '64M') && str_repeat('x', 100 << 20),
        };
    }

    /** As a browser does: in a session of its own, with no parent, none of the worker's environment, and no TERM. */
    public function detach(): void
    {
        $pid = shell_exec("env -i /usr/bin/setsid -f /bin/sh -c 'trap \"\" TERM; echo $$; exec sleep 600 >&- 2>&-'");
        file_put_contents(storage_path("child-{$this->job->id}"), $pid);
    }

    public function seeChild(): void
    {
        $pid = (int) @file_get_contents(storage_path("child-{$this->job->id}"));
        $status = @file_get_contents("/proc/$pid/stat");
        if ($status && ! str_contains($status, ') Z')) {
            Ledger::append('child-lives', $this->job->id);
        }
    }

    public function signals(string $how): void
    {
        match ($how) {
            'sync' => pcntl_async_signals(false),
            'handle' => pcntl_signal(SIGWINCH, fn () => null),
            'default' => pcntl_signal(SIGWINCH, SIG_DFL) && pcntl_signal(SIGTERM, SIG_DFL),
            'block' => pcntl_sigprocmask(SIG_BLOCK, [SIGTERM, SIGALRM, SIGUSR2]),
        };
    }

    public function seeSignals(): void
    {
        pcntl_sigprocmask(SIG_BLOCK, [SIGWINCH], $blocked);
        if ($blocked !== [SIGWINCH] || ! pcntl_async_signals() || ! is_callable(pcntl_signal_get_handler(SIGTERM))) {
            Ledger::append('signals-changed', $this->job->id);
        }
    }

    public function catchTimeout(): void
    {
        try {
            sleep(600);
        } catch (Throwable) {
            Ledger::append('survived', $this->job->id);
            sleep(600);
        }
    }

    public function afterResponse(string $seconds): void
    {
        app(Dispatcher::class)->dispatchAfterResponse(new ScriptedJob("{$this->job->id}-later", "sleep:$seconds"));
    }

    /** On the background connection, or as that does it where Laravel has none. */
    public function background(string $seconds): void
    {
        $id = "{$this->job->id}-later";
        if (class_exists(\Illuminate\Queue\BackgroundQueue::class)) {
            config(['queue.connections.background' => ['driver' => 'background']]);
            dispatch(new ScriptedJob($id, "sleep:$seconds"))->onConnection('background');
        } else {
            $code = 'require "app/Support/Ledger.php"; App\Support\Ledger::append("start", $argv[1]);'
                . 'sleep($argv[2]); App\Support\Ledger::append("end", $argv[1]);';
            exec('php -r ' . escapeshellarg($code) . " $id $seconds > /dev/null 2>&1 &");
        }
    }
}
