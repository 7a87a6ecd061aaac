<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;
use Illuminate\Queue\Events\JobExceptionOccurred;
use Illuminate\Queue\Events\JobFailed;
use Throwable;

// One attempt at a job, from its pop to its outcome. Its record always tells the closer what is left to do.
final class Attempt
{
    // The steps that must not be done twice.
    public const CODE = 'code';
    public const UNIQUE = 'unique'; // Its lock has been freed.
    public const CHAIN = 'chain';
    public const BATCH = 'batch';
    public const FAILED = 'failed'; // The app's code has been told of the failure.
    public const RECORDED = 'recorded'; // The failed jobs have it, beyond any rollback.
    public const DELETE = 'delete'; // The job's code has asked for it.
    public const RELEASE = 'release';
    public const TIMEOUT = 'timeout'; // Laravel has counted it

    // The steps after the job's code get the rest of its timeout, and at least this.
    public const LEAST_TO_FINISH = 5;
    // What a call to a store may add. It outlasts the 60 s in which PHP gives up on a Redis that hangs.
    public const STORE_LIMIT = 70;

    /** @var self|null */
    private static $current;

    /** @var Job */
    public $job;

    /** @var Reservation|null null: the guard does not know this job's driver */
    public $reservation;

    /** @var bool */
    public $threw = false;

    /** @var Throwable|null the first that its code threw, or that Laravel has told of */
    public $error;

    /** @var Failure */
    public $failure;

    /** @var bool whether what runs now settles the outcome, and so waits for a store that is away */
    public $isEnding = false;

    /** @var Record */
    private $record;

    /** @var int|false */
    private $pid;

    /** @var array{string, float, float} the record's state, limit and start */
    private $state = [State::IN_JOB, 0.0, 0.0];

    /** @var float */
    private $began;

    /** @var float|null */
    private $codeEnded;

    /** @var array<string, int> the transactions that the app opened around the job */
    private $transactions = [];

    /** @var array<string, bool> the connections whose transaction it left open */
    private $rolledBack = [];

    /** @var string|null the step that is under way */
    private $step;

    public function __construct(Record $record, Job $job)
    {
        [$this->record, $this->job, $this->pid] = [$record, $job, getmypid()];
        $this->began = Clock::now();
        $this->failure = new Failure($record, $job);
        $this->reservation = Reservation::of($job);
        self::$current = $this;
    }

    // A job's fork has no attempt.
    public static function current(): ?self
    {
        return self::$current && self::$current->pid === getmypid() ? self::$current : null;
    }

    // The attempt, if what runs now is to wait for a store that is away.
    public static function ending(): ?self
    {
        $attempt = self::$current;
        // A failure is expected only of a job whose driver the guard knows.
        $isEnding = $attempt
            && (($attempt->isEnding && $attempt->isOfKnownDriver()) || $attempt->failure->isExpected());

        return $isEnding ? self::current() : null;
    }

    // Whether these steps mean that the job must not run again.
    public static function isOver(string $done): bool
    {
        return (bool) array_intersect([self::CODE, self::DELETE, self::FAILED, self::RECORDED], explode(' ', $done));
    }

    public static function at(Job $job): ?self
    {
        return self::$current && self::$current->job === $job ? self::current() : null;
    }

    // Call this after the listener that records failures has been added.
    public static function listen(): void
    {
        app('events')->listen(JobFailed::class, function (JobFailed $event): void {
            if ($attempt = self::at($event->job)) {
                $attempt->error = $attempt->error ?? $event->exception;
                $attempt->failure->wasRecorded() && $attempt->noteDone(self::RECORDED);
            }
        });
        app('events')->listen(JobExceptionOccurred::class, function (JobExceptionOccurred $event): void {
            if ($attempt = self::at($event->job)) {
                [$attempt->threw, $attempt->error] = [true, $attempt->error ?? $event->exception];
            }
        });
    }

    public function isOfKnownDriver(): bool
    {
        return $this->reservation || $this->job instanceof DeletedJob;
    }

    public function begin(string $state, float $limit): void
    {
        $this->enter($state, $limit);
        if ($this->reservation) {
            $this->reservation->intercept(function (callable $deleteOrRelease): void {
                if ($this->job->hasFailed()) {
                    $this->failure->expect();
                } elseif ($this->state[0] === State::IN_JOB && $this->job->isDeleted()) {
                    $this->record->note(['deleted' => $this->job->getRawBody()] + $this->record->notes);
                    Transactions::open() || $this->noteDone(self::DELETE);
                }
                [$wasEnding, $this->isEnding] = [$this->isEnding, true];
                try {
                    $deleteOrRelease();
                    $this->job->isReleased() && $this->noteDone(self::RELEASE);
                } finally {
                    $this->isEnding = $wasEnding;
                }
            });
        }
    }

    public function enterHandler(): void
    {
        $this->transactions = Transactions::open();
    }

    /** @param array{string, string} $lock its name and its owner */
    public function takesLock(int $depth, array $lock): void
    {
        $notes = $this->record->notes;
        $notes['locks'][$depth] = $lock;
        $this->record->note($notes);
    }

    /**
     * Runs the job's code, unless it has returned in a worker that then died.
     *
     * @param mixed $command
     * @return mixed
     */
    public function runCode($command, callable $code)
    {
        if ($this->hasDone(self::CODE)) {
            if (isset($this->record->notes['chain'])) {
                $command->chained = $this->record->notes['chain'];
            }

            return null;
        }
        $chain = $command->chained ?? null;
        try {
            $result = $code($command);
        } catch (Throwable $error) {
            [$this->threw, $this->error] = [true, $this->error ?? $error]; // A middleware may swallow it.
            $this->endCode(false);

            throw $error;
        }
        if ($chain !== ($command->chained ?? null)) {
            $this->record->note(['chain' => $command->chained] + $this->record->notes);
        }
        $this->endCode(true);

        return $result;
    }

    public function endCode(bool $returned): void
    {
        if ($this->state[0] === State::FINISHING || $this->pid !== getmypid()) {
            return;
        }
        $this->codeEnded = Clock::now();
        $this->rollBack($this->transactions);
        // Inside a transaction that the app commits after the job, the work can still be undone.
        if ($returned && ! $this->transactions && ! $this->job->isReleased() && ! $this->job->hasFailed()) {
            $this->record->done .= ' ' . self::CODE;
        }
        [, $timeout, $since] = $this->state;
        $left = $since + $timeout - Clock::now();
        if ($timeout && $left < self::LEAST_TO_FINISH) {
            pcntl_alarm($left = self::LEAST_TO_FINISH);
        }
        $this->enter(State::FINISHING, $timeout ? $left + self::STORE_LIMIT : 0);
        $this->isEnding = true;
    }

    // Without a wait for a store that followed its code.
    public function seconds(): float
    {
        return max(0, ($this->codeEnded ?? Clock::now()) - $this->began);
    }

    // For another try at the steps, after a pause.
    public function allow(int $pause): void
    {
        if ($timeout = $this->record->attempt['timeout']) {
            pcntl_alarm($seconds = $pause + max($timeout, self::LEAST_TO_FINISH));
            $this->enter(State::FINISHING, $seconds + self::STORE_LIMIT);
        }
    }

    public function once(string $step, callable $do): void
    {
        if ($this->hasDone($step)) {
            return;
        }
        [$outer, $this->step] = [$this->step, $step];
        try {
            $do();
            $this->noteDone($step);
        } finally {
            $this->step = $outer;
        }
    }

    public function isIn(string $step): bool
    {
        return $this->step === $step;
    }

    /** @return mixed what $do gave, also if that was in a worker that has died since */
    public function remember(string $name, callable $do)
    {
        if (! isset($this->record->notes[$name])) {
            $this->record->note([$name => $do()] + $this->record->notes);
        }

        return $this->record->notes[$name];
    }

    // A name for the push of the chain's next job, which the closer would give it too; null for any other push.
    public function nameOfPush(): ?string
    {
        $isNext = $this->step === self::CHAIN && $this->job->uuid() && ! Outage::comesFromApp();

        return $isNext ? $this->job->uuid() . ':' . $this->record->attempt['attempts'] : null;
    }

    public function hasTriesLeft(int $used): bool
    {
        $tries = $this->job->retryUntil() ? 0 : $this->job->maxTries() ?? $this->record->attempt['tries'];

        return ! $tries || $this->job->attempts() + $used < $tries;
    }

    public function noteDone(string $step): void
    {
        if (! $this->hasDone($step)) {
            $this->record->done .= " $step";
            $this->resume();
        }
    }

    public function hasDone(string $step): bool
    {
        return $this->record->hasDone($step);
    }

    // Whether the alarm has only met a store that was slow to answer one of the steps.
    public function excusesAlarm(): bool
    {
        $classes = array_column(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS), 'class');

        return $this->state[0] === State::FINISHING
            && preg_grep('/^Illuminate.(Database|Redis.Connections).Connection$/', $classes);
    }

    // The alarm has struck. This says whether Laravel is to count that: not if the job's code had ended.
    public function timeOut(bool $survives): bool
    {
        $counts = $this->state[0] !== State::FINISHING;
        $this->record->done .= $counts ? ' ' . self::TIMEOUT : '';
        $this->enter(State::TIMED_OUT, self::STORE_LIMIT);
        $this->isEnding = true;
        // The job's failure would be written inside its transaction, and vanish with it.
        $survives || $this->rolledBack += Transactions::rollBackTo([]);

        return $counts;
    }

    // Whether Laravel's timeout handler has begun to fail the job, and not finished. If so, this tells the closer.
    public function leavesFailure(): bool
    {
        $isLeft = $this->job->hasFailed() && $this->reservation && ! $this->hasDone(self::FAILED);
        $isLeft && $this->failure->expectBecause("{$this->record->attempt['job']} has timed out.");

        return $isLeft;
    }

    // Laravel has thrown into the job, which may catch that. It gets a moment to end.
    public function surviveTimeout(): void
    {
        $this->isEnding = false;
        $this->enter(State::TIMED_OUT, 1);
    }

    public function showWait(float $since): void
    {
        $this->record->write(State::WAITING, Clock::now() - $since + self::STORE_LIMIT, $since);
    }

    // After a wait, whose time does not count.
    public function resume(float $waited = 0): void
    {
        $this->state[2] += $waited;
        $this->record->write(...$this->state);
    }

    // Laravel is done with the job. This does again what a rollback has undone, or an exception has cut short.
    public function end(): void
    {
        try {
            $this->isEnding = true;
            $this->rollBack([]);
            $this->reservation && $this->reservation->settle((bool) $this->rolledBack, $this->threw);
            $this->hasDone(self::RECORDED) || $this->failure->settle($this->rolledBack);
            if ($this->rolledBack || $this->threw) {
                Locks::free($this->record->notes['locks'] ?? []);
            }
        } finally {
            $this->abandon();
            [$this->record->attempt, $this->record->done] = [[], ''];
            $this->record->notes && $this->record->note([]);
        }
    }

    // The record stays as it is, for the closer.
    public function abandon(): void
    {
        self::$current = null;
    }

    private function enter(string $state, float $limit): void
    {
        $this->state = [$state, $limit, Clock::now()];
        $this->resume();
    }

    /** @param array<string, int> $levels */
    private function rollBack(array $levels): void
    {
        foreach (Transactions::rollBackTo($levels) as $name => $undone) {
            $this->rolledBack[$name] = $undone;
            $kind = $undone ? 'transaction-rolled-back' : 'transaction-ended';
            $this->record->report(['kind' => $kind, 'job' => $this->record->attempt['job'], 'limit' => 0]);
        }
    }
}
