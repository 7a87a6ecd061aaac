<?php
// The app's failed-job store.

// The name of the column that holds a job's public id; null if the jobs are not in a table of Laravel's own.
function stoker_failed_key()
{
    $failer = app('queue.failer');
    if ($failer instanceof Illuminate\Queue\Failed\DatabaseUuidFailedJobProvider) {
        return 'uuid';
    }

    return $failer instanceof Illuminate\Queue\Failed\DatabaseFailedJobProvider ? 'id' : null;
}

// Laravel's own methods load every row, so a table is asked directly.
function stoker_failed_table()
{
    return (function () {
        return $this->getTable();
    })->call(app('queue.failer'));
}

function stoker_keeps_failed_jobs()
{
    return ! app('queue.failer') instanceof Illuminate\Queue\Failed\NullFailedJobProvider;
}
