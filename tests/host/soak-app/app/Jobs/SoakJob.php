<?php

namespace App\Jobs;

use App\Support\Ledger;
use App\Support\Signals;
use App\Support\Work;
use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Facades\DB;
use Throwable;

/** Works, writes a row, and records how its attempt went and what an earlier job left in its worker. */
class SoakJob implements ShouldQueue
{
    use Batchable;
    use InteractsWithQueue;
    use Queueable;

    public function __construct(public string $id, public float $seconds, public string $work = 'sleep')
    {
    }

    public function handle(): void
    {
        Ledger::append('start', $this->id);

        if (DB::transactionLevel() > 0) {
            Ledger::append('found-transaction', $this->id);
        }
        if (Signals::areChanged()) {
            Ledger::append('found-signals', $this->id);
        }

        try {
            $this->perform();
        } catch (Throwable $exception) {
            Ledger::append('throw', $this->id);

            throw $exception;
        }

        Ledger::append('end', $this->id);
    }

    protected function perform(): void
    {
        [Work::class, $this->work]($this->id, $this->seconds);
        $this->writeRow($this->id);
    }

    protected function writeRow(string $name): void
    {
        DB::table('soak_rows')->insert(['name' => $name]);
    }

    /** True once for each job. `attempts()` would also count attempts that never reached the job's code. */
    protected function isFirstTime(): bool
    {
        $marker = storage_path("app/$this->id.tried");

        return ! file_exists($marker) && touch($marker);
    }
}
