<?php
// PHP runs this before artisan, as its auto_prepend_file. The launcher arranges that through PHP_INI_SCAN_DIR,
// which also reaches the processes that Horizon starts. The guard runs on PHP 7.3 and later.

(function () {
    // The launcher tries the guard before it gives it a worker. Horizon starts its own long after that trial.
    $trial = getenv('QUEUE_WORKERS_TRIAL');
    try {
        // The classes that extend Laravel's are loaded once that has booted.
        $classes = 'Facts Horizon Opcache CompiledFiles BootCache Outcome Clock State Record Objects Proxy SignalState Mark Transactions Sqlite Locks Middleware Failure Attempt Outage Databases
            Protections BatchCallback Reservation DatabaseReservation RedisReservation EarlierAttempt History Ending Backlog Memory Release RestartSignal
            Limits Watch RedisSocket RedisWatch DatabaseWatch Watches Lead Lookout Pickup Guard';
        foreach (preg_split('/\s+/', $classes) as $name) {
            if (! (@include __DIR__."/$name.php") || ! class_exists("Stoker\\Guard\\$name", false)) {
                throw new Error("$name.php is missing or empty");
            }
            // The rest of the guard comes from the cache too. Cached code takes more memory, which would end a Horizon
            // that is near its memory_limit at each start.
            if ($name === 'BootCache' && ! $trial && ! Stoker\Guard\Horizon::isParent()) {
                Stoker\Guard\BootCache::open(Stoker\Guard\Facts::BOOT_CACHES.'/'.basename((string) getenv('QUEUE_WORKERS_RECORDS')));
            }
        }
        if (! (@include __DIR__.'/drivers.php') || ! @include __DIR__.'/hooks.php') {
            throw new Error('drivers.php or hooks.php is missing');
        }
        if ($trial) {
            exit(Stoker\Guard\Guard::isUsable() ? 'guard ready' : 'a function of pcntl or posix is missing');
        }
        Stoker\Guard\Horizon::isParent() ? Stoker\Guard\Horizon::start() : Stoker\Guard\Guard::start();
    } catch (Throwable $error) {
        echo $trial ? '' : 'queue-workers: this worker runs without the guard, which did not load: ', $error->getMessage(), "\n";
        $trial && exit(1);
    }
})();

// The app's own auto_prepend_file, which ours has replaced.
if (get_cfg_var('queue_workers.prepend_file')) {
    require get_cfg_var('queue_workers.prepend_file');
}
