<?php

namespace App\Jobs;

use App\Support\Deeds;
use App\Support\FreesItsOwnLock;
use App\Support\Ledger;
use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Queue\Middleware\WithoutOverlapping;
use Throwable;

/** Does the deeds that it is given, which are methods of Deeds. One that starts with ! is for its first attempt. */
#[\AllowDynamicProperties]
class ScriptedJob implements ShouldQueue
{
    use Batchable;
    use InteractsWithQueue;
    use Queueable;

    public ?string $lock = null;

    public ?string $ownLock = null;

    /** @param array<string, mixed> $properties such as tries and timeout */
    public function __construct(public string $id, public string $deeds = '', array $properties = [])
    {
        foreach ($properties as $name => $value) {
            $this->$name = $value;
        }
    }

    /** @return object[] */
    public function middleware(): array
    {
        return array_filter([
            $this->lock ? (new WithoutOverlapping($this->lock))->dontRelease() : null,
            $this->ownLock ? new FreesItsOwnLock($this->ownLock) : null,
        ]);
    }

    public function handle(): void
    {
        Ledger::append('start', $this->id);
        foreach (array_filter(explode(' ', $this->deeds)) as $deed) {
            if ($deed[0] !== '!' || $this->attempts() === 1) {
                [$method, $value] = explode(':', ltrim($deed, '!') . ':');
                (new Deeds($this))->$method($value);
            }
        }
        Ledger::append('end', $this->id);
    }

    public function failed(?Throwable $error): void
    {
        Ledger::append('failed', $this->id);
        if ($this->crashesInFailed ?? false) {
            posix_kill(getmypid(), SIGKILL);
        }
    }
}
