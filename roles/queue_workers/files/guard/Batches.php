<?php

namespace Stoker\Guard;

use Closure;
use Illuminate\Bus\DatabaseBatchRepository;

// Lets an attempt's batch step be taken up again: the job is counted once, and each callback that has ended is skipped.
final class Batches extends DatabaseBatchRepository
{
    /** @return mixed */
    public function find(string $batchId)
    {
        $batch = parent::find($batchId);
        // The callbacks get a fresh batch, which stays as it is.
        if ($batch && self::attempt() && debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 2)[1]['function'] !== 'fresh') {
            foreach (['progress', 'then', 'catch', 'failure', 'finally'] as $kind) {
                foreach ($batch->options[$kind] ?? [] as $number => $callback) {
                    $batch->options[$kind][$number] = new BatchCallback("$kind-$number", $callback);
                }
            }
        }

        return $batch;
    }

    /** @return mixed */
    protected function updateAtomicValues(string $batchId, Closure $callback)
    {
        $count = function () use ($batchId, $callback) {
            return Databases::transact($this->connection, function () use ($batchId, $callback) {
                return parent::updateAtomicValues($batchId, $callback);
            });
        };

        return ($attempt = self::attempt()) ? $attempt->remember('counts', $count) : $count();
    }

    private static function attempt(): ?Attempt
    {
        $attempt = Attempt::current();

        return $attempt && $attempt->isIn(Attempt::BATCH) ? $attempt : null;
    }
}
