<?php

namespace App\Console;

use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Foundation\Console\Kernel as ConsoleKernel;

/** Used up to Laravel 10. */
class Kernel extends ConsoleKernel
{
    protected function schedule(Schedule $schedule)
    {
        require base_path('routes/schedule.php');
    }

    protected function commands()
    {
        $this->load(__DIR__.'/Commands');

        require base_path('routes/console.php');
    }
}
