<?php

// The log files that this user cannot write. They come from the config, as to build a channel may write to a log.

// A channel and those that it stacks, by name. A stack that ignores exceptions shields its members.
function stoker_log_channels(string $name, array $seen = []): array
{
    $config = (array) (config('logging.channels')[$name] ?? []);
    if (($config['driver'] ?? '') !== 'stack') {
        return [$name => $config];
    }
    $members = empty($config['ignore_exceptions']) ? $config['channels'] ?? [] : [];
    $members = is_string($members) ? explode(',', $members) : array_filter((array) $members, 'is_string');
    $channels = [];
    foreach (array_diff($members, $seen) as $member) {
        $channels += stoker_log_channels($member, array_merge($seen, [$name]));
    }

    return $channels;
}

// The file that a channel writes now, if any, and whether it will go on to a new one.
function stoker_log_file(array $config): array
{
    $driver = $config['driver'] ?? '';
    $path = in_array($driver, ['single', 'daily', 'monthly'], true) ? $config['path'] ?? null : null;
    $dated = ['daily' => 'Y-m-d', 'monthly' => 'Y-m'][$driver] ?? null;
    $with = $driver === 'monolog' ? (array) ($config['handler_with'] ?? []) + (array) ($config['with'] ?? []) : [];
    if (($config['handler'] ?? '') === Monolog\Handler\StreamHandler::class) {
        $path = $with['stream'] ?? $path;
    } elseif (($config['handler'] ?? '') === Monolog\Handler\RotatingFileHandler::class) {
        [$path, $dated] = [$with['filename'] ?? $path, $with['dateFormat'] ?? 'Y-m-d'];
    }
    $path = is_string($path) ? preg_replace('~^file://~', '', $path) : '';
    if ($path === '' || strpos($path, '://') !== false) {
        return [null, false];
    }

    return $dated ? [preg_replace('~(\.[^./]+)?$~', '-' . date($dated) . '$1', $path, 1), true] : [$path, false];
}

// What keeps this user from writing a file: the file itself, or the nearest folder above it that exists.
function stoker_write_obstacle(string $file): ?string
{
    $path = $file;
    while (! @file_exists($path) && dirname($path) !== $path) {
        $path = dirname($path);
    }

    return @is_writable($path) && is_dir($path) === ($path !== $file) ? null : $path;
}

// Laravel's stock channels are in every app, so they count only where the default channel leads to them.
function stoker_unwritable_logs(): array
{
    $used = stoker_log_channels((string) config('logging.default'));
    $own = array_diff_key((array) config('logging.channels'), array_flip(['single', 'daily', 'monthly']));
    $logs = [];
    foreach ($used + array_filter($own, 'is_array') as $name => $config) {
        [$file, $rotates] = stoker_log_file($config);
        $obstacle = $file ? stoker_write_obstacle($file) : null;
        $obstacle = $obstacle ?? ($rotates ? stoker_write_obstacle("$file.next") : null);
        if ($obstacle && ! isset($logs[$file])) {
            $logs[$file] = ['channel' => (string) $name, 'default' => isset($used[$name])];
            $logs[$file] += ['file' => $file, 'obstacle' => $obstacle];
        }
    }

    return array_values($logs);
}
