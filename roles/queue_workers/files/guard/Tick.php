<?php

namespace Stoker\Guard;

use Closure;
use Illuminate\Console\Events\ScheduledTaskFailed;
use Illuminate\Console\Events\ScheduledTaskFinished;
use Illuminate\Console\Events\ScheduledTaskStarting;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Console\Scheduling\ScheduleRunCommand;
use Illuminate\Events\Dispatcher;
use Illuminate\Support\Carbon;
use Illuminate\Support\Facades\Date;
use RuntimeException;
use Throwable;

// One schedule:run. Laravel runs the tasks; this chooses them for the right minute, and records what becomes of each.
// scheduler/starting.py describes the request.
final class Tick
{
    /** @var self|null until Laravel has been joined */
    private static $expected;

    /** @var TaskRecord */
    public $record;

    /** @var array<string, mixed> */
    private $request;

    /** @var array<string, array{0: string, 1: Event}> */
    private $tasks = [];

    /** @var array<string, array{time: float, started: bool}> when each task last had its turn */
    private $turns = [];

    /** @var string|null the task whose turn it is, until it has ended */
    private $key;

    /** @var TaskRecord|null */
    private $run;

    /** @var string[] the release and the last interrupt, as this tick found them */
    private $began;

    /** @var Throwable what ends Laravel's loop of repeats */
    private $handover;

    /** @param array<string, mixed> $request */
    public static function expect(array $request): void
    {
        $tick = new self();
        [$tick->request, $tick->record] = [$request, TaskRecord::open($request['record'], false)];
        [$tick->began, $tick->handover] = [$tick->deployment(), new RuntimeException()];
        self::$expected = $tick->record ? $tick : null;
    }

    public static function join(object $app): void
    {
        [$tick, self::$expected] = [self::$expected, null];
        $tick && $app->resolving(ScheduleRunCommand::class, function (object $command) use ($tick, $app): void {
            // What is no whole tick has this option, so that it fails in a schedule:run that has not been joined.
            $command->addOption('partial');
            $app->bindMethod(get_class($command) . '@handle', Closure::fromCallable([$tick, 'handle']));
        });
    }

    /** @return mixed the command's result */
    public function handle(object $command)
    {
        [$schedule, $handle] = [app(Schedule::class), Closure::fromCallable([$command, 'handle'])];
        BootCache::close();
        $isKnown = get_class($schedule) === Schedule::class && Objects::canExtend(Schedule::class, ['dueEvents' => 1]);
        if (! $isKnown || ! Objects::canExtend(Event::class, ['buildCommand' => null])) {
            return $this->request['kind'] === 'minute' ? app()->call($handle) : 0;
        }
        $this->record->say('joined');
        foreach (['TaskMutex', 'BackgroundTask', 'DueTasks'] as $class) {
            require __DIR__ . "/$class.php";
        }
        $this->tasks = stoker_tasks($schedule);
        $chosen = Objects::copyAs($schedule, DueTasks::class);
        $chosen->due = $this->choose($command);
        $this->listen();
        try {
            $isIdle = ! $chosen->due && $this->request['kind'] !== 'minute';
            $result = $isIdle ? 0 : app()->call($handle, ['schedule' => $chosen]);
        } catch (Throwable $error) {
            if ($error !== $this->handover) {
                $this->key && $this->fail($error);
                throw $error;
            }
        }
        foreach ($this->isOutdated() ? $this->turns : [] as $key => $turn) {
            self::repeats($this->tasks[$key][1]) && $this->record->say('repeat', ['key' => $key] + $turn);
        }
        $this->record->say('done');

        return $result ?? 0;
    }

    // What a mutex that is taken now holds, if the run has a record.
    public function owner(): ?string
    {
        return $this->run ? $this->request['owner'] . basename($this->run->path) : null;
    }

    public function isDead(string $owner): bool
    {
        $isOurs = preg_match('/^' . preg_quote($this->request['owner'], '/') . '([\w.-]+)$/', $owner, $name);

        return $isOurs && TaskRecord::isOver(dirname($this->record->path) . "/$name[1]");
    }

    // Another run has taken the mutex at the last moment.
    public function callOff(): void
    {
        $this->run && $this->run->say('absent');
        $this->run = null;
    }

    /** @return Event[] */
    private function choose(object $command): array
    {
        ['kind' => $kind, 'minute' => $minute, 'repeats' => $this->turns] = $this->request;
        $isLate = time() >= $minute + 60; // After a slow boot, Laravel would run the next minute's tasks instead.
        $isLate && Objects::set($command, 'startedAt', Date::now()->setTimestamp($minute));
        $due = [];
        foreach ($this->tasks as $key => [$name, $event]) {
            $event->mutex = new TaskMutex($event->mutex, $this, $key);
            $this->request['sweep'] && $event->withoutOverlapping && $event->mutex->freeIfDead($event);
            $isWanted = $kind === 'minute' || ($kind === 'repeats' && ! $isLate && self::repeats($event));
            $isDue = $isWanted && self::isDue($event, $isLate ? $minute : null);
            if ($kind === 'minute') {
                $facts = ['key' => $key, 'name' => $name, 'due' => $isDue, 'time' => $this->missedAt($event)];
                $this->record->say('task', $facts);
            }
            $isDue && $due[] = $this->follow($key, $event);
        }
        $this->turns = array_intersect_key($this->turns, $this->tasks);
        $this->record->say('loaded');

        return $due;
    }

    // One task's bad expression must not keep the others from running.
    private static function isDue(Event $event, ?int $time): bool
    {
        $time && Carbon::setTestNow(Carbon::now()->setTimestamp($time));
        try {
            return $event->isDue(app());
        } catch (Throwable $error) {
            if (! stoker_task_fault($event)) {
                throw $error;
            }

            return false;
        } finally {
            $time && Carbon::setTestNow();
        }
    }

    // When it was due in minutes that had no tick. With a condition, or on several servers, nobody can know.
    private function missedAt(Event $event): int
    {
        ['covered' => $covered, 'minute' => $minute] = $this->request;
        if ($minute - $covered <= 60 || $event->onOneServer || app()->isDownForMaintenance()) {
            return 0;
        }
        $conditions = count(Objects::get($event, 'filters')) + count(Objects::get($event, 'rejects'));
        $next = $conditions > (int) $event->withoutOverlapping ? null : stoker_task_next($event, $covered);

        return $next && $next < $minute ? $next : 0;
    }

    private function follow(string $key, Event $event): Event
    {
        if ($event->runInBackground && BackgroundTask::fits($event)) {
            $event = BackgroundTask::of($event);
        }
        // Laravel's own note that this server has won the minute went with the earlier process.
        $event->onOneServer = $event->onOneServer && ! ($this->turns[$key]['started'] ?? false);
        $isFirst = true;
        $turn = function () use ($key, $event, &$isFirst): bool {
            [$wasFirst, $isFirst] = [$isFirst, false];

            return $wasFirst ? $this->firstTurn($key, $event) : $this->furtherTurn($key);
        };
        Objects::set($event, 'filters', array_merge([$turn], Objects::get($event, 'filters')));

        return $event;
    }

    // A task that an earlier release has been repeating keeps its beat.
    private function firstTurn(string $key, Event $event): bool
    {
        $last = $this->turns[$key]['time'] ?? null;
        if ($last && microtime(true) < $last + $event->repeatSeconds) {
            Objects::set($event, 'lastChecked', Date::createFromTimestampMs((int) (1000 * $last)));

            return false;
        }
        $this->record->say('reached', ['key' => $key]);

        return $this->takeTurn($key);
    }

    private function furtherTurn(string $key): bool
    {
        if ($this->isOutdated()) {
            throw $this->handover;
        }

        return $this->takeTurn($key);
    }

    private function takeTurn(string $key): bool
    {
        $this->turns[$this->key = $key] = ['time' => microtime(true)] + ($this->turns[$key] ?? ['started' => false]);

        return true;
    }

    private function listen(): void
    {
        self::listenFirst(ScheduledTaskStarting::class, function (object $starting): void {
            $this->turns[$this->key]['started'] = true;
            if ($starting->task instanceof BackgroundTask) {
                $starting->task->recordPath = $this->start() ? $this->run->path : null;
            } elseif (! $starting->task->runInBackground) {
                $this->start();
            }
        });
        self::listenFirst(ScheduledTaskFinished::class, function (object $finished): void {
            if ($finished->task instanceof BackgroundTask) {
                $finished->task->recordPath = null;
            } elseif ($this->run) {
                $this->run->say('exit', ['status' => abs((int) $finished->task->exitCode)]);
            }
            $this->key = $this->run = null;
        });
        self::listenFirst(ScheduledTaskFailed::class, function (object $failed): void {
            $this->key && $this->fail($failed->exception);
        });
    }

    // A listener of the app that returns false keeps an event from the later ones.
    private static function listenFirst(string $class, Closure $listener): void
    {
        ($events = app('events'))->listen($class, $listener);
        if ($events instanceof Dispatcher && isset(($listeners = Objects::get($events, 'listeners'))[$class])) {
            array_unshift($listeners[$class], array_pop($listeners[$class]));
            Objects::set($events, 'listeners', $listeners);
        }
    }

    private function start(): bool
    {
        $run = TaskRecord::open(dirname($this->record->path) . '/' . bin2hex(random_bytes(16)) . '.task', true);
        $facts = ['key' => $this->key, 'name' => $this->tasks[$this->key][0], 'time' => microtime(true)];
        $this->run = $run && $run->say('start', $facts + ['release' => base_path()]) ? $run : null;

        return (bool) $this->run;
    }

    // A condition that throws is its task's failure too.
    private function fail(Throwable $error): void
    {
        if ($this->run || $this->start()) {
            [$name, $event] = $this->tasks[$this->key];
            $message = str_replace((string) $event->command, $name, $error->getMessage()); // It may hold a secret.
            $this->run->say('exit', ['status' => 1] + History::cause(get_class($error), $message));
        }
        $this->key = $this->run = null;
    }

    private static function repeats(Event $event): bool
    {
        return ! empty($event->repeatSeconds);
    }

    private function isOutdated(): bool
    {
        [$release, $interrupt] = $this->deployment();

        return $release !== $this->began[0] || ($interrupt && $interrupt !== $this->began[1]);
    }

    /** @return string[] */
    private function deployment(): array
    {
        clearstatcache(true);

        return [(string) @realpath($this->request['path']), (string) @file_get_contents($this->request['interrupt'])];
    }
}
