<?php

namespace Stoker\Guard;

use Closure;
use Illuminate\Bus\DatabaseBatchRepository;

// A batch is counted in a transaction, which has to be tried again as a whole.
final class Batches extends DatabaseBatchRepository
{
    /** @return mixed */
    protected function updateAtomicValues(string $batchId, Closure $callback)
    {
        $values = Databases::transact($this->connection, function () use ($batchId, $callback) {
            return parent::updateAtomicValues($batchId, $callback);
        });
        ($attempt = Attempt::current()) && $attempt->tookEffect(Attempt::BATCH);

        return $values;
    }
}
