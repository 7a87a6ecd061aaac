<?php

namespace Stoker\Guard;

// PHP's cache of compiled files, which can be turned on only as PHP starts.
final class Opcache
{
    private const RESTARTED = 'QUEUE_WORKERS_OPCACHE';
    private const SCAN_DIR = 'PHP_INI_SCAN_DIR';
    private const SETTINGS = ':' . __DIR__ . '/opcache';
    private const FUNCTIONS = 'pcntl_exec ini_get ini_get_all ini_set get_cfg_var putenv getenv getmypid flock '
        . 'hash_file disk_free_space opcache_get_status';
    private const READ_BY_THE_COMPILER = 'disable_functions disable_classes short_open_tag precision zend.assertions '
        . 'zend.multibyte zend.script_encoding';

    // Starts PHP again in this process, with opcache/settings.ini. So no PHP has those but one that comes by here.
    public static function turnOn(string $folder): bool
    {
        $functions = explode(' ', self::FUNCTIONS);
        if (array_filter($functions, 'function_exists') !== $functions) {
            return false;
        }
        if (getenv(self::RESTARTED)) {
            self::restoreEnvironment();

            return ini_get('opcache.file_cache') === $folder;
        }
        $isPossible = self::isStock() && self::isOwn($folder) && getenv(self::SCAN_DIR) !== '';
        $command = $isPossible ? explode("\0", substr((string) @file_get_contents('/proc/self/cmdline'), 0, -1)) : [];
        if (isset($command[1])) {
            // These are put in place, as getenv() would not list a name with a dot.
            self::export(self::RESTARTED, $folder);
            self::export(self::SCAN_DIR, getenv(self::SCAN_DIR) . self::SETTINGS);
            $php = realpath($command[0]) === PHP_BINARY ? $command[0] : PHP_BINARY;
            @pcntl_exec($php, array_slice($command, 1));
            self::restoreEnvironment();
        }

        return false;
    }

    // Until this it only reads. It leaves out what this boot writes, which may change again within one second.
    public static function allowWrites(): void
    {
        ini_set('opcache.file_update_protection', '1');
    }

    // For the rest of this process.
    public static function turnOff(): void
    {
        ini_set('opcache.enable', '0');
    }

    /** @return array<mixed> what decides how a file is compiled, beside its text */
    public static function compiler(): array
    {
        $extensions = get_loaded_extensions();
        $settings = array_map('ini_get', explode(' ', self::READ_BY_THE_COMPILER));

        return [PHP_BINARY, @filemtime(PHP_BINARY), $extensions, array_map('phpversion', $extensions), $settings];
    }

    // Nobody has chosen a setting of opcache, and nothing else takes part in compiling. Debian's package sets the JIT.
    private static function isStock(): bool
    {
        $isPlain = PHP_VERSION_ID >= 80100 && PHP_SAPI === 'cli' && ! PHP_ZTS && ! ini_get('open_basedir');
        if (! $isPlain || get_loaded_extensions(true) !== ['Zend OPcache']) {
            return false;
        }
        $settings = array_keys(ini_get_all('zend opcache'));
        $chosen = array_filter(array_diff($settings, ['opcache.jit']), function (string $name): bool {
            return get_cfg_var($name) !== false;
        });
        $hasRun = array_diff(array_map('dirname', array_slice(get_included_files(), 1)), [__DIR__]);

        return in_array('opcache.file_cache', $settings, true) && ! $chosen && ! $hasRun;
    }

    private static function isOwn(string $folder): bool
    {
        return is_writable($folder) && (fileperms($folder) & 0777) === 0700;
    }

    private static function restoreEnvironment(): void
    {
        self::export(self::SCAN_DIR, substr((string) getenv(self::SCAN_DIR), 0, -strlen(self::SETTINGS)) ?: null);
        self::export(self::RESTARTED, null);
    }

    private static function export(string $name, ?string $value): void
    {
        putenv($value === null ? $name : "$name=$value");
        unset($_SERVER[$name], $_ENV[$name]);
        $_SERVER += $value === null ? [] : [$name => $value];
    }
}
