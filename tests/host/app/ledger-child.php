<?php

// The child process of a ledger job, like an encoder or a PDF tool: it handles no signals.

use App\Support\Ledger;

require __DIR__.'/app/Support/Ledger.php';

[, $id, $seconds] = $argv;

Ledger::append('child-start', $id);
Ledger::work((float) $seconds);
Ledger::append('child-end', $id);
