<?php

namespace Stoker\Guard;

// Adds up how each job class ran, and reports that to the watchdog now and then. model/figures.py describes the fields.
class Figures
{
    const EVERY = 2;

    private $record;

    private $rows = [];

    private $reported = 0;

    private $running; // the job, and its fields in the record

    private $threw;

    private $began;

    private $peak;

    public function __construct(Record $record)
    {
        $this->record = $record;
        app('events')->listen(\Illuminate\Queue\Events\JobExceptionOccurred::class, function ($event) {
            $this->threw = $this->threw || $event->job === ($this->running[0] ?? null);
        });
    }

    public function begin($job, array $fields)
    {
        [$this->running, $this->threw] = [[$job, $fields], false];
        $this->began = Clock::now();
        $this->peak = memory_get_peak_usage(true);
    }

    public function end($timedOut)
    {
        if (! $this->running) {
            return;
        }
        [[$object, $job], $this->running] = [$this->running, null];
        $failed = $timedOut || $this->threw || $object->hasFailed();
        $seconds = max(0, ($now = Clock::now()) - $this->began);
        $row = &$this->rows["$job[queue_key] $job[job] $job[own_timeout]"];
        $row = $row ?? ['job' => $job['job'], 'queue' => $job['queue_key'], 'own_timeout' => $job['own_timeout'], 'outcomes' => '']
            + array_fill_keys(['runs', 'failures', 'timeouts', 'log_sum', 'longest', 'memory'], 0);
        $row['limit'] = $job['timeout'];
        $row['runs']++;
        $row['failures'] += (int) $failed;
        $row['timeouts'] += (int) $timedOut;
        $row['outcomes'] = substr($row['outcomes'].($failed ? 'x' : '.'), -20);
        // The peak is the process's. One that this job did not raise belongs to an earlier job.
        $row['memory'] = max($row['memory'], ($peak = memory_get_peak_usage(true)) > $this->peak ? $peak : memory_get_usage(true));
        if (! $failed) {
            $row['log_sum'] += log1p(1000 * $seconds);
            $row['longest'] = max($row['longest'], $seconds);
        }
        if ($timedOut || $seconds > 1 || $now - $this->reported > self::EVERY) {
            $this->report();
        }
    }

    public function report()
    {
        foreach ($this->rows as $row) {
            $this->record->report(['kind' => 'runs'] + $row);
        }
        [$this->rows, $this->reported] = [[], $this->rows ? Clock::now() : $this->reported];
    }
}
