<?php
// Boots the app in the working directory. The other scripts are appended to this one, and all run on PHP 7.3 and later.
// Each answer is one line of JSON on a descriptor of its own, so what the app prints does not matter,
// and what was said before a hang or a fatal error still counts.

function stoker_request()
{
    static $request;

    return $request = $request ?? json_decode(base64_decode('@REQUEST@'), true);
}

function stoker_say(array $facts)
{
    static $out;
    $out = $out ?: fopen('php://fd/'.stoker_request()['descriptor'], 'w');
    fwrite($out, json_encode($facts, JSON_INVALID_UTF8_SUBSTITUTE | JSON_PARTIAL_OUTPUT_ON_ERROR)."\n");
}

function stoker_place($file, $line)
{
    return str_replace(getcwd().'/', '', $file).":$line";
}

// The message of an exception can hold credentials, so only its class and place are told.
function stoker_cause(Throwable $error)
{
    $cause = strtok(get_class($error), "\0").' at '.stoker_place($error->getFile(), $error->getLine());
    foreach (array_merge([['file' => $error->getFile()]], $error->getTrace()) as $depth => $frame) {
        $file = $frame['file'] ?? '';
        if (strpos($file, getcwd().'/') === 0 && strpos($file, getcwd().'/vendor/') !== 0) {
            return $depth ? "$cause, from ".stoker_place($file, $frame['line']) : $cause;
        }
    }

    return $cause;
}

// Tells why the app did not boot. Of Composer's platform check only the version is taken from the message.
function stoker_say_failure($cause, $message)
{
    if (! preg_match('/Composer dependencies require a PHP version \W+(\d+(\.\d+)+)/', $message, $needed)) {
        return stoker_say(['error' => $cause]);
    }
    $found = PHP_MAJOR_VERSION.'.'.PHP_MINOR_VERSION.'.'.PHP_RELEASE_VERSION;
    stoker_say([
        'error' => "it is PHP $found, and the app's Composer packages need $needed[1] or later",
        'old_php' => ['found' => $found, 'needed' => $needed[1]],
    ]);
}

// Whether an exception comes from a database or a Redis that does not answer.
function stoker_is_outage(Throwable $error)
{
    $database = new class
    {
        use Illuminate\Database\DetectsLostConnections { causedByLostConnection as public; }
    };
    $connecting = preg_grep('/^Illuminate.Database.Connectors./', array_column($error->getTrace(), 'class'));

    return $error instanceof RedisException || $error instanceof RedisClusterException
        || $error instanceof Predis\Connection\ConnectionException
        || ($error instanceof PDOException && $database->causedByLostConnection($error))
        || ($connecting && $error instanceof Exception && $error->getMessage() !== 'could not find driver')
        || ($error->getPrevious() && stoker_is_outage($error->getPrevious()));
}

// Makes a store that hangs throw, well within the time limit.
function stoker_limit_waits($app, $seconds)
{
    ini_set('default_socket_timeout', (string) $seconds);
    ini_set('mysqlnd.net_read_timeout', (string) $seconds);
    $app->afterBootstrapping(Illuminate\Foundation\Bootstrap\LoadConfiguration::class, function () use ($seconds) {
        foreach (class_exists('PDO') ? (array) config('database.connections') : [] as $name => $connection) {
            if (in_array($connection['driver'] ?? '', ['mysql', 'mariadb', 'pgsql'], true)) {
                config(["database.connections.$name.options.".PDO::ATTR_TIMEOUT => $seconds]);
            }
        }
    });
}

function stoker_megabytes($size)
{
    $factors = ['k' => 1 / 1024, 'm' => 1, 'g' => 1024];

    return (int) $size > 0 ? (int) ((int) $size * ($factors[strtolower(substr($size, -1))] ?? 1 / 1048576)) : null;
}

function stoker_missing_functions()
{
    $needed = ['pcntl_async_signals', 'pcntl_signal', 'pcntl_alarm', 'posix_getppid', 'proc_open', 'proc_get_status', 'proc_terminate', 'proc_close'];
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
        stoker_say_failure('fatal error at '.stoker_place($error['file'], $error['line']), $error['message']);
    }
    if (isset($GLOBALS['stoker_loading'])) {
        stoker_say(['fatal_class' => $GLOBALS['stoker_loading']]);
    }
    exit; // Laravel's handler would come next, and write to the app's log.
});

// An inspection changes nothing, so it only reads the cache. A server may have no guard yet, or an older one.
if (isset(stoker_request()['boot_cache'])) {
    foreach (['Opcache', 'CompiledFiles', 'BootCache'] as $stoker_name) {
        $stoker_cached = ($stoker_cached ?? true) && @include stoker_request()['guard']."/$stoker_name.php";
    }
    $stoker_cached && Stoker\Guard\BootCache::open(stoker_request()['boot_cache'], false);
}

isset(stoker_request()['boot_limit']) && pcntl_alarm(stoker_request()['boot_limit']);
stoker_say(['missing_functions' => stoker_missing_functions()]);

$stoker_booted = false;
try {
    define('LARAVEL_START', microtime(true));
    $_SERVER['PHP_SELF'] = $_SERVER['SCRIPT_NAME'] = $_SERVER['SCRIPT_FILENAME'] = 'artisan';
    $_SERVER['argv'] = $argv = array_merge(['artisan'], stoker_request()['argv'] ?? ['queue:work']);
    $_SERVER['argc'] = $argc = count($argv);
    if (! is_readable('vendor/autoload.php')) {
        stoker_say(['error' => 'vendor/autoload.php is missing or cannot be read']);
        exit;
    }
    require getcwd().'/vendor/autoload.php';
    $app = require getcwd().'/bootstrap/app.php';
    if (isset(stoker_request()['patience'])) {
        stoker_limit_waits($app, stoker_request()['patience']);
    }
    $app->make(Illuminate\Contracts\Console\Kernel::class)->bootstrap();
    stoker_artisan();
    $stoker_booted = true;
} catch (Throwable $error) {
    // An inspection goes on if only a store is down: the config is loaded by then.
    if (! isset($app, stoker_request()['patience']) || ! $app->bound('db') || ! stoker_is_outage($error)) {
        stoker_say_failure(stoker_cause($error), $error->getMessage());
        exit;
    }
    stoker_say(['outage' => stoker_cause($error)]);
}

class_exists(Stoker\Guard\BootCache::class, false) && Stoker\Guard\BootCache::close($stoker_booted);

set_exception_handler(function ($error) {
    stoker_say(['error' => stoker_cause($error)]);
});
