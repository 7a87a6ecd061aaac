<?php

// A test replaces this file to schedule something on any Laravel version:
// $schedule->command('ledger:mark tick')->everyMinute();
