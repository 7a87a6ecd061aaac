<?php

namespace Laravel\Horizon\Console;

use Illuminate\Console\Command;
use Illuminate\Support\Str;
use Laravel\Horizon\MasterSupervisor;
use Laravel\Horizon\ProvisioningPlan;
use Laravel\Horizon\SupervisorOptions;

/** Stand-in. Keeps the plan's workers running in the release that it started in, and drains them on TERM. */
class HorizonCommand extends Command
{
    protected $signature = 'horizon {--environment=}';

    protected $description = 'Start the master (a stand-in for Horizon)';

    private bool $stopping = false;

    /** Place => process. */
    private array $workers = [];

    public function handle(): int
    {
        MasterSupervisor::announce();

        pcntl_async_signals(true);
        pcntl_signal(SIGTERM, fn () => $this->stopping = true);
        pcntl_signal(SIGINT, fn () => $this->stopping = true);
        pcntl_signal(SIGUSR2, fn () => $this->signalWorkers(SIGUSR2));
        pcntl_signal(SIGCONT, fn () => $this->signalWorkers(SIGCONT));

        $supervisors = $this->supervisors();
        $this->line('Horizon started successfully (stand-in).');

        while (! $this->stopping) {
            array_map([$this, 'fill'], $supervisors);
            rescue(fn () => MasterSupervisor::announce());
            sleep(1);
        }

        rescue(fn () => MasterSupervisor::withdraw());
        $this->signalWorkers(SIGTERM);

        $patience = config('horizon.fast_termination') ? 0 : collect($supervisors)->max('timeout');
        for ($deadline = time() + $patience; $this->running() && time() < $deadline;) {
            usleep(100_000);
        }

        return 0;
    }

    /** Those of the first environment that matches, or none. */
    private function supervisors(): array
    {
        $current = $this->option('environment') ?? config('horizon.env') ?? config('app.env');

        foreach (ProvisioningPlan::get(MasterSupervisor::name())->parsed as $pattern => $supervisors) {
            if (Str::is($pattern, $current)) {
                return $supervisors->all();
            }
        }

        return [];
    }

    private function fill(SupervisorOptions $options): void
    {
        for ($number = 0; $number < $options->maxProcesses; $number++) {
            $place = "$options->name:$number";

            if (! isset($this->running()[$place])) {
                $this->workers[$place] = proc_open($this->workerCommand($options), [], $pipes, base_path());
            }
        }
    }

    private function workerCommand(SupervisorOptions $options): array
    {
        return [
            PHP_BINARY, 'artisan', 'horizon:work', $options->connection, '--name=default',
            "--supervisor=$options->name", "--backoff=$options->backoff", "--max-time=$options->maxTime",
            "--max-jobs=$options->maxJobs", "--memory=$options->memory", "--queue=$options->queue",
            "--sleep=$options->sleep", "--timeout=$options->timeout", "--tries=$options->maxTries",
            "--rest=$options->rest", ...($options->force ? ['--force'] : []),
        ];
    }

    private function running(): array
    {
        return array_filter($this->workers, fn ($worker) => proc_get_status($worker)['running']);
    }

    private function signalWorkers(int $signal): void
    {
        foreach ($this->running() as $worker) {
            proc_terminate($worker, $signal);
        }
    }
}
