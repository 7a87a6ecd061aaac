<?php

namespace Laravel\Horizon;

use Illuminate\Support\Facades\Redis;
use Illuminate\Support\Str;

/** Stand-in. Names the master, and keeps the list of live masters in Redis. */
class MasterSupervisor
{
    private const KEY = 'horizon-stand-in:masters';
    private const EXPIRY = 15;

    public static function basename(): string
    {
        return Str::slug(gethostname());
    }

    public static function name(): string
    {
        static $suffix;

        return static::basename().'-'.($suffix ??= Str::random(4));
    }

    public static function announce(): void
    {
        Redis::hset(self::KEY, static::name(), json_encode(['pid' => getmypid(), 'seen' => time()]));
    }

    public static function withdraw(): void
    {
        Redis::hdel(self::KEY, static::name());
    }

    /** Name => process id, on every host. */
    public static function alive(): array
    {
        return collect(Redis::hgetall(self::KEY))
            ->map(fn ($record) => json_decode($record))
            ->filter(fn ($master) => $master->seen > time() - self::EXPIRY)
            ->map(fn ($master) => $master->pid)
            ->all();
    }
}
