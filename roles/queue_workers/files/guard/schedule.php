<?php

// The scheduler runs `php schedule.php ARTISAN schedule:run`. This has a Tick join Laravel, and goes on as artisan.
// If that cannot be done, the schedule runs as it would under cron.

array_shift($argv);
[$_SERVER['argv'], $_SERVER['argc']] = [$argv, $argc = count($argv)];
$_SERVER['PHP_SELF'] = $_SERVER['SCRIPT_NAME'] = $_SERVER['SCRIPT_FILENAME'] = $argv[0];

(function (array $arguments): void {
    $request = json_decode((string) getenv('QUEUE_WORKERS_TICK'), true);
    $needed = PATH_SEPARATOR . __DIR__ . '/' . PATH_SEPARATOR . dirname($request['record']) . '/';
    $allowed = (string) ini_get('open_basedir');
    if ($allowed && strpos($allowed, $needed) === false && function_exists('pcntl_exec')) {
        @pcntl_exec(PHP_BINARY, array_merge(['-d', "open_basedir=\"$allowed$needed\"", __FILE__], $arguments));
    }
    function_exists('putenv') && putenv('QUEUE_WORKERS_TICK');
    unset($_SERVER['QUEUE_WORKERS_TICK'], $_ENV['QUEUE_WORKERS_TICK']);
    foreach (['Objects', 'History', 'TaskRecord', 'tasks', 'Tick', 'schedule_hook'] as $name) {
        if (! @include __DIR__ . "/$name.php") {
            return;
        }
    }
    Stoker\Guard\Tick::expect($request);
})($argv);

require $argv[0];
