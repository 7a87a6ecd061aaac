<?php

// From Laravel 11 the schedule is defined here; before, in App\Console\Kernel.
if (class_exists(Illuminate\Support\Facades\Schedule::class)) {
    $schedule = Illuminate\Support\Facades\Schedule::getFacadeRoot();

    require __DIR__.'/schedule.php';
}
