<?php

namespace Laravel\Horizon;

use Illuminate\Support\Str;

/** Stand-in. config/horizon.php with `defaults` merged into each environment. */
class ProvisioningPlan
{
    private const ALIASES = ['tries' => 'maxTries', 'processes' => 'maxProcesses'];

    /** Environment => supervisor => options as written. */
    public $plan = [];

    /** Environment => collection of supervisor => SupervisorOptions. */
    public $parsed = [];

    public function __construct(public $master, array $environments, array $defaults = [])
    {
        foreach ($environments as $environment => $supervisors) {
            $this->plan[$environment] = array_replace_recursive($defaults, $supervisors);
            $this->parsed[$environment] = collect($this->plan[$environment])
                ->map(fn ($written, $name) => $this->options($name, $written));
        }
    }

    public static function get($master): static
    {
        return new static($master, config('horizon.environments'), config('horizon.defaults', []));
    }

    public function environments(): array
    {
        return array_keys($this->plan);
    }

    private function options(string $name, array $written): SupervisorOptions
    {
        if (($written['minProcesses'] ?? 1) < 1) {
            throw new \Exception("The value of [$name.minProcesses] must be greater than 0.");
        }

        $options = new SupervisorOptions;
        $options->name = "$this->master:$name";
        $options->connection = $written['connection'];
        $options->queue = config("queue.connections.$options->connection.queue");

        foreach ($written as $key => $value) {
            $options->{self::ALIASES[$key] ?? Str::camel($key)} = is_array($value) ? implode(',', $value) : $value;
        }

        return $options;
    }
}
