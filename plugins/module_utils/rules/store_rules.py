"""Rules about settings of a queue's store that lose or repeat jobs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

from ..model.boot import RedisConnection
from .register import ERROR, WARNING, Problem, RuleSet
from .resolve import ResolvedApp, WorkerPool

STORES = RuleSet[ResolvedApp]()
NEIGHBOURS = RuleSet[list[ResolvedApp]]()
LOCKING_MODES = ("IMMEDIATE", "EXCLUSIVE")


def _redis_pools(resolved: ResolvedApp) -> Iterator[tuple[WorkerPool, str, RedisConnection]]:
    """Each pool on Redis, with the name and the facts of its Redis connection."""
    for pool in resolved.pools:
        name = (pool.config or {}).get("redis", "")
        if redis := pool.boot.get("redis", {}).get(name):
            yield pool, name, redis


@STORES.rule("redis-serializer", ERROR)
def redis_serializer(resolved: ResolvedApp) -> Iterator[Problem]:
    for pool, name, redis in _redis_pools(resolved):
        if redis["packing"]:
            off = ", ".join(f"'{option}' => 0" for option in redis["packing"])
            yield Problem(
                f"Redis connection '{name}', which holds the queues of '{pool.connection}', "
                f"has phpredis's {' and '.join(redis['packing'])} on.",
                "Laravel cannot delete a finished job there, so it would run again after each retry_after.",
                f"Set 'options' => [{off}] on that connection in config/database.php. "
                "If other data there needs the option, give the queue a connection of its own.",
            )


def _caches_over(resolved: ResolvedApp, owner: ResolvedApp, cleared: bool) -> Iterator[Problem]:
    """The cache stores of `owner` in a database with queues of `resolved`; `cleared`: those that cache:clear takes."""
    caches = [
        (store, set(redis["databases"]))
        for boot in owner.boots
        for redis in boot.get("redis", {}).values()
        for store in redis["caches"]
        if (store == boot.get("cache", {}).get("cleared")) == cleared
    ]
    whose = "" if owner is resolved else f" of the app '{owner.app['name']}'"
    for pool, _, redis in _redis_pools(resolved) if caches else ():
        for store in (store for store, databases in caches if databases.intersection(redis["databases"])):
            yield Problem(
                f"cache store '{store}'{whose} is in the Redis database that holds the queues of '{pool.connection}'.",
                f"{'`artisan cache:clear` or `optimize:clear`' if cleared else 'A flush of that store'} "
                "would delete every waiting job, whatever the prefixes.",
                "Move that cache to a database that no queue uses: REDIS_CACHE_DB in a stock app, unless REDIS_URL "
                "names a database. On a cluster it needs another Redis.",
                resolved.scope,
                names=(store,),
            )


@STORES.rule("redis-cache-shared", ERROR)
def redis_cache_shared(resolved: ResolvedApp) -> Iterator[Problem]:
    return _caches_over(resolved, resolved, cleared=True)


@STORES.rule("redis-store-shared", WARNING)
def redis_store_shared(resolved: ResolvedApp) -> Iterator[Problem]:
    return _caches_over(resolved, resolved, cleared=False)


@NEIGHBOURS.rule("redis-cache-shared", ERROR)
def redis_cache_of_another_app(apps: list[ResolvedApp]) -> Iterator[Problem]:
    for resolved, owner in permutations(apps, 2):
        yield from _caches_over(resolved, owner, cleared=True)


@STORES.rule("sqlite-locking", ERROR)
def sqlite_locking(resolved: ResolvedApp) -> Iterator[Problem]:
    """The guard makes each transaction take the write lock as it begins. Without it only transaction_mode does."""
    pools = [
        (pool, sqlite) for pool in resolved.pools if pool.processes and (sqlite := (pool.config or {}).get("sqlite"))
    ]
    for _, sqlite in [] if resolved.app["guard"] else pools:
        workers = sum(pool.processes for pool, other in pools if other["file"] == sqlite["file"])
        if workers > 1 and not (sqlite["honours_mode"] and sqlite["mode"] in LOCKING_MODES):
            setting = f"'transaction_mode' => 'IMMEDIATE' on database connection '{sqlite['connection']}'"
            yield Problem(
                f"{workers} workers share a SQLite queue, with guard: false and no effective transaction_mode.",
                'They would meet "database is locked", and jobs would be lost or repeated.',
                f"Set {setting} in config/database.php, leave the guard on, or run one worker."
                if sqlite["honours_mode"]
                else f"Leave the guard on, or run one worker. From Laravel 12.26 and PHP 8.4 on, {setting} also does.",
            )
