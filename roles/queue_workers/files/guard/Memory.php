<?php

namespace Stoker\Guard;

// Laravel's --memory counts only what PHP's own allocator holds, and not GD's or Imagick's. This goes by resident memory.
class Memory
{
    private $options;

    private $limit;

    // What the booted app needs is no growth, however large it is.
    public function __construct($options)
    {
        $this->options = $options;
        $this->limit = $options->memory > 0 && function_exists('getrusage') ? max(1.5 * $options->memory, self::resident() + $options->memory) : null;
    }

    // After a job. The peak is cheap to ask for, so it decides whether to look closer.
    public function check()
    {
        if ($this->limit && self::peak() > $this->limit && ($resident = self::resident()) > $this->limit) {
            fprintf(STDERR, "queue-workers guard: recycling this worker, which holds %d MB; memory is %d MB.\n", $resident, $this->options->memory);
            [$this->options->memory, $this->limit] = [1, null]; // Laravel then leaves as it does at that limit.
        }
    }

    private static function peak()
    {
        return getrusage()['ru_maxrss'] / 1024;
    }

    // An open_basedir hides /proc.
    public static function resident()
    {
        $status = ini_get('open_basedir') ? '' : (string) @file_get_contents('/proc/self/status');

        return preg_match('/^VmRSS:\s+(\d+)/m', $status, $found) ? $found[1] / 1024 : self::peak();
    }
}
