<?php

// The scheduler runs `php schedule.php ARTISAN schedule:run`. This has a Tick join Laravel, and goes on as artisan.
// If that cannot be done, the schedule runs as it would under cron.

use Stoker\Guard\{BootCache, Facts, Tick};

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
    $load = function (string ...$names): bool {
        return array_reduce($names, function (bool $isLoaded, string $name): bool {
            return $isLoaded && @include __DIR__ . "/$name.php";
        }, true);
    };
    $isCacheLoaded = $load('Facts', 'Opcache', 'CompiledFiles', 'BootCache');
    $isCacheLoaded && BootCache::open(Facts::BOOT_CACHES . '/' . basename(dirname($request['record'])));
    function_exists('putenv') && putenv('QUEUE_WORKERS_TICK');
    unset($_SERVER['QUEUE_WORKERS_TICK'], $_ENV['QUEUE_WORKERS_TICK']);
    if ($isCacheLoaded && $load('Objects', 'History', 'TaskRecord', 'tasks', 'Tick', 'schedule_hook')) {
        Tick::expect($request);
    }
})($argv);

require $argv[0];
