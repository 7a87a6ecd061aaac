<?php

namespace Stoker\Guard;

use Illuminate\Contracts\Queue\Job;
use Throwable;

// One attempt at a job, from its pop to its outcome. Its record always tells the closer what is left to do.
final class Attempt
{
    // The steps that must not be done twice.
    public const CODE = 'code';
    public const CHAIN = 'chain';
    public const BATCH = 'batch';
    public const RELEASE = 'release';
    public const TIMEOUT = 'timeout'; // Laravel has counted it

    // For the steps after the job's code. It outlasts the 60 s in which PHP gives up on a Redis that hangs.
    public const FINISH_LIMIT = 70;

    /** @var self|null */
    private static $current;

    /** @var Job */
    public $job;

    /** @var Reservation|null null: the guard does not know this job's driver */
    public $reservation;

    /** @var bool whether what runs now settles the outcome, and so waits for a store that is away */
    public $isEnding = false;

    /** @var Record */
    private $record;

    /** @var int|false */
    private $pid;

    /** @var array{string, float, float} the record's state, limit and start */
    private $state = [State::IN_JOB, 0.0, 0.0];

    /** @var array<string, int> the transactions that the app opened around the job */
    private $transactions = [];

    /** @var array<string, bool> the connections whose transaction it left open */
    private $rolledBack = [];

    /** @var bool */
    private $threw = false;

    /** @var string|null the step that is under way */
    private $step;

    /** @var Failure */
    private $failure;

    public function __construct(Record $record, Job $job)
    {
        [$this->record, $this->job, $this->pid] = [$record, $job, getmypid()];
        $this->failure = new Failure($record, $job);
        $this->reservation = Reservation::of($job);
        self::$current = $this;
    }

    // A job's fork has no attempt.
    public static function current(): ?self
    {
        return self::$current && self::$current->pid === getmypid() ? self::$current : null;
    }

    public static function at(Job $job): ?self
    {
        return self::$current && self::$current->job === $job ? self::current() : null;
    }

    public function begin(string $state, float $limit): void
    {
        $this->enter($state, $limit);
        if ($this->reservation) {
            $this->reservation->intercept(function (callable $deleteOrRelease): void {
                $this->job->hasFailed() && $this->failure->expect();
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

    public function takesLock(string $name, string $owner): void
    {
        $notes = $this->record->notes;
        $notes['locks'][$owner] = $name;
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
        $this->threw = $this->threw || ! $returned;
        if ($this->state[0] === State::FINISHING || $this->pid !== getmypid()) {
            return;
        }
        $this->rollBack($this->transactions);
        // Inside a transaction that the app commits after the job, the work can still be undone.
        if ($returned && ! $this->transactions && ! $this->job->isReleased() && ! $this->job->hasFailed()) {
            $this->record->attempt['done'] = self::CODE;
            $this->record->attempt['mark'] = ''; // What it has left in the background may go on.
        }
        $limit = $this->record->attempt['timeout'] ? max(self::FINISH_LIMIT, pcntl_alarm(0)) : 0;
        pcntl_alarm($limit);
        $this->enter(State::FINISHING, $limit);
        $this->isEnding = true;
    }

    public function once(string $step, callable $do): void
    {
        if (! $this->hasDone($step)) {
            $this->step = $step;
            $do();
            $this->tookEffect($step);
        }
    }

    // A step can go on after its write, as with a batch's callbacks.
    public function tookEffect(string $step): void
    {
        if ($this->step === $step) {
            $this->step = null;
            $this->noteDone($step);
        }
    }

    public function hasDone(string $step): bool
    {
        return strpos($this->record->attempt['done'], $step) !== false;
    }

    // The alarm has struck. This says whether Laravel is to count that: not if the job's code had ended.
    public function timeOut(bool $survives): bool
    {
        $counts = $this->state[0] !== State::FINISHING;
        $this->record->attempt['done'] .= $counts ? ' ' . self::TIMEOUT : '';
        $this->enter(State::TIMED_OUT, self::FINISH_LIMIT);
        $this->isEnding = true;
        // The job's failure would be written inside its transaction, and vanish with it.
        $survives || $this->rolledBack += Transactions::rollBackTo([]);

        return $counts;
    }

    // Laravel has thrown into the job, which may catch that. It gets a moment to end.
    public function surviveTimeout(): void
    {
        $this->isEnding = false;
        $this->enter(State::TIMED_OUT, 1);
    }

    public function failureWasRecorded(Throwable $error): void
    {
        $this->failure->wasRecorded($error);
    }

    public function waitsForStores(): bool
    {
        return $this->reservation && ($this->isEnding || $this->failure->isExpected());
    }

    public function showWait(float $since): void
    {
        $this->record->write(State::WAITING, Clock::now() - $since + self::FINISH_LIMIT, $since);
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
            $this->reservation && $this->reservation->settle((bool) $this->rolledBack);
            $this->failure->settle($this->rolledBack);
            if ($this->rolledBack || $this->threw) {
                Locks::free($this->record->notes['locks'] ?? []);
            }
        } finally {
            $this->abandon();
            $this->record->attempt = [];
            $this->record->note([]);
        }
    }

    // The record stays as it is, for the closer.
    public function abandon(): void
    {
        self::$current = null;
    }

    private function noteDone(string $step): void
    {
        $this->record->attempt['done'] .= " $step";
        $this->resume();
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
