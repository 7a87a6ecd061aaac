<?php
// Boots the app in the working directory. The other scripts are appended to this one, and all run on PHP 7.3 and later.
// Each answer is one line of JSON on a descriptor of its own, so what the app prints does not matter,
// and what was said before a hang or a fatal error still counts.

function stoker_request()
{
    return json_decode(base64_decode('@REQUEST@'), true);
}

function stoker_say(array $facts)
{
    static $out;
    $out = $out ?: fopen('php://fd/'.stoker_request()['descriptor'], 'a');
    fwrite($out, json_encode($facts, JSON_INVALID_UTF8_SUBSTITUTE | JSON_PARTIAL_OUTPUT_ON_ERROR)."\n");
}

function stoker_place($file, $line)
{
    return str_replace(getcwd().'/', '', $file).":$line";
}

// The message of an exception can hold credentials, so only its class and place are told.
function stoker_cause(Throwable $error)
{
    return get_class($error).' at '.stoker_place($error->getFile(), $error->getLine());
}

function stoker_megabytes($size)
{
    $factors = ['k' => 1 / 1024, 'm' => 1, 'g' => 1024];

    return (int) $size > 0 ? (int) ((int) $size * ($factors[strtolower(substr($size, -1))] ?? 1 / 1048576)) : null;
}

function stoker_missing_functions()
{
    $needed = ['pcntl_async_signals', 'pcntl_signal', 'pcntl_alarm', 'proc_open', 'exec', 'posix_getppid'];
    if (extension_loaded('posix')) {
        $needed[] = 'posix_kill';
    }
    $disabled = preg_split('/[\s,]+/', (string) ini_get('disable_functions'));

    return array_values(array_filter($needed, function ($name) use ($disabled) {
        return ! function_exists($name) || in_array($name, $disabled, true);
    }));
}

// The console application, with the app's own commands and schedule registered.
function stoker_artisan()
{
    return (function () {
        return $this->getArtisan();
    })->call(app(Illuminate\Contracts\Console\Kernel::class));
}

register_shutdown_function(function () {
    $error = error_get_last();
    if ($error && $error['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR | E_CORE_ERROR | E_USER_ERROR)) {
        stoker_say(['error' => 'fatal error at '.stoker_place($error['file'], $error['line'])]);
    }
    if (isset($GLOBALS['stoker_loading'])) {
        stoker_say(['fatal_class' => $GLOBALS['stoker_loading']]);
    }
    exit; // Laravel's handler would come next, and write to the app's log.
});

stoker_say(['missing_functions' => stoker_missing_functions()]);

try {
    define('LARAVEL_START', microtime(true));
    $_SERVER['argv'] = $argv = array_merge(['artisan'], stoker_request()['argv'] ?? ['queue:work']);
    $_SERVER['argc'] = $argc = count($argv);
    if (! is_readable('vendor/autoload.php')) {
        stoker_say(['error' => 'vendor/autoload.php is missing or cannot be read']);
        exit;
    }
    require getcwd().'/vendor/autoload.php';
    $app = require getcwd().'/bootstrap/app.php';
    $app->make(Illuminate\Contracts\Console\Kernel::class)->bootstrap();
    stoker_artisan();
} catch (Throwable $error) {
    stoker_say(['error' => stoker_cause($error)]);
    exit;
}

set_exception_handler(function ($error) {
    stoker_say(['error' => stoker_cause($error)]);
});
