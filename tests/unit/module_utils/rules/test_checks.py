"""A case table for each rule, and the checks that keep rules, tables and docs/findings.md in step."""

import re
from pathlib import Path

import pytest

from plugins.module_utils.model.finding import block
from plugins.module_utils.rules import (
    app_rules,
    horizon_rules,
    host_rules,
    job_rules,
    ordering,
    queue_rules,
    release_rules,
    schedule,
    store_rules,
    worker_rules,
)
from plugins.module_utils.rules.checks import check_app, check_host
from plugins.module_utils.rules.fleet_rules import FLEET, HEARTBEAT
from plugins.module_utils.rules.queue_rules import MEASUREMENTS
from plugins.module_utils.rules.register import RULES
from plugins.module_utils.rules.resolve import resolve
from plugins.plugin_utils.variables.settings import read_settings

TABLED = [
    ordering.ORDERING,
    worker_rules.WORKERS,
    app_rules.APPS,
    store_rules.STORES,
    job_rules.JOBS,
    release_rules.RELEASES,
    horizon_rules.HORIZON,
    host_rules.HOSTS,
]
DOCUMENTED = [*TABLED, schedule.SCHEDULE, FLEET, HEARTBEAT, queue_rules.QUEUES, MEASUREMENTS, host_rules.UNLISTED]
PAGE = Path(__file__).parents[4] / "docs/findings.md"

RELEASE = "/srv/shop/releases/2"
OURS = "/etc/supervisor/conf.d/shop-worker.conf"
LAUNCHER = "/usr/local/lib/queue-workers/launch"
ABSENT = object()
CONNECTIONS = {
    "sync": {"driver": "sync", "queue": "default"},
    "database": {"driver": "database", "queue": "default", "retry_after": 90, "store": "db"},
    "database-long": {"driver": "database", "queue": "long", "retry_after": 960, "store": "db"},
    "redis": {"driver": "redis", "queue": "default", "retry_after": 90, "block_for": None, "store": "redis"},
    "redis-long": {"driver": "redis", "queue": "long", "retry_after": 960, "store": "redis"},
    "beanstalkd": {"driver": "beanstalkd", "queue": "default", "retry_after": 90, "block_for": 0},
    "sqs": {"driver": "sqs", "queue": "default"},
    "failover": {"driver": "failover", "queue": "default", "first": "database"},
}
BOOT = {
    "missing_functions": [],
    "memory_limit": None,
    "laravel": "13.0.0",
    "environment": "production",
    "config_cached": False,
    "unwritable": [],
    "default": "database",
    "connections": CONNECTIONS,
    "options": ["queue", "timeout", "tries", "backoff", "sleep", "max-time", "max-jobs", "memory", "rest", "force"],
    "cache": {"name": "database", "driver": "database", "path": None},
    "horizon": None,
    "jobs": [],
    "unloadable": [],
    "stores": {"cache": {"error": None}},
}
FOUND = {
    "deployed": True,
    "release": RELEASE,
    "linked": True,
    "account": {"uid": 1000, "gid": 1000, "groups": [1000], "home": "/home/shop"},
    "storage_owner": "shop",
    "php": "/usr/bin/php",
    "logs": {"writable_at": None, "readable": True, "ours": True, "ready": True},
    "foreign_cron": [],
    "boot": BOOT,
    "worker_boots": {},
}
SURVEY = {
    "system": "Ubuntu 24.04",
    "supported": True,
    "memory": 4096,
    "files": {},
    "manifests": {},
    "deployed_at": {},
    "unprepared": [],
    "supervisor": {"includes_ours": True, "broken": [], "foreign": [], "others": []},
    "unmanaged": {},
}
SUPERVISOR = {
    "name": "one",
    "connection": "redis",
    "queue": "default",
    "balance": "auto",
    "processes": 10,
    "timeout": 60,
    "tries": 1,
    "sleep": 3,
    "rest": 0,
    "memory": 128,
}
LONG = {"name": "long", "connection": "database-long", "timeout": 900, "longest_job": 600}
REDIS_LONG = {**LONG, "connection": "redis-long"}
LONG_SUPERVISOR = {"name": "long", "connection": "redis-long", "queue": "long", "timeout": 900}
OFFLINE = {"found": None}


def merge(base, *changes):
    for change in changes:
        if isinstance(base, dict) and isinstance(change, dict):
            change = {**base, **{key: merge(base.get(key), value) for key, value in change.items()}}
        base = change
    return base


def pruned(value):
    if not isinstance(value, dict):
        return value
    return {key: pruned(each) for key, each in value.items() if each is not ABSENT}


def app(**keys):
    return {"app": keys}


def worker(**keys):
    return app(workers=[keys])


def found(**keys):
    return {"found": keys}


def boot(**keys):
    return found(boot=keys)


def host(**keys):
    return {"survey": keys}


def on(name, **config):
    """The app's default connection, with these settings."""
    return boot(default=name, connections={name: config})


def job(timeout, connection=None, queue=None, computed=False):
    keys = {"timeout": timeout, "connection": connection, "queue": queue, "computed": computed}
    return boot(jobs=[{"name": "App\\Jobs\\Export", **keys}])


def store(key, **keys):
    return boot(stores={key: keys})


def redis(databases=("0",), packing=(), **caches):
    """The queue on Redis connection `default`, and cache stores by name, each with the databases of its own."""
    facts = {name: {"databases": own, "packing": [], "caches": [name]} for name, own in caches.items()}
    facts["default"] = {"databases": databases, "packing": packing, "caches": []}
    return merge(on("redis", redis="default"), boot(redis=facts, cache={"cleared": "main"}))


def sqlite(name="database", **facts):
    stock = {"connection": "sqlite", "file": "a", "mode": "DEFERRED", "honours_mode": True}
    return merge(boot(connections={name: {"sqlite": stock | facts}}), app(guard=False))


def log(obstacle="/logs/laravel.log", default=True):
    unwritable = {"channel": "single", "default": default, "file": "/logs/laravel.log", "obstacle": obstacle}
    return boot(unwritable_logs=[unwritable])


def waiting(complete=True, **missing):
    return boot(waiting={"missing": missing, "read": 1000, "complete": complete})


def installed(*supervisors, **plan):
    stock = {"environment": "production", "environments": ["production"], "matched": "production", "cluster": False}
    return boot(horizon={**stock, "supervisors": [SUPERVISOR | each for each in supervisors or [{}]], **plan})


def horizon(*supervisors, **plan):
    return merge(app(horizon=True), on("redis"), installed(*supervisors, **plan))


def foreign(name="old", release=RELEASE, file="/etc/supervisor/conf.d/old.conf"):
    return host(
        supervisor={
            "foreign": [{"name": name, "group": name, "file": file, "line": 3, "release": release, "daemon": None}]
        }
    )


def installed_app(name="shop", path="/srv/shop/current", state="running", release=None):
    manifest = {"app": {"path": path}, "programs": {f"{name}-worker": {"state": state}}}
    return host(manifests={name: manifest}, deployed_at={name: release} if release else {})


def neighbour(*changes):
    return {"neighbour": merge(app(name="blog", path="/srv/blog/current"), *changes)}


def resolved(case):
    case = pruned(merge({"app": {"name": "shop", "path": "/srv/shop/current"}, "found": FOUND}, case))
    return resolve(read_settings({"queue_workers_apps": [case["app"]]}).apps[0], case["found"], case.get("margin", 5))


def findings_for(*changes):
    """The findings for a stock app on a sound host, with these changes."""
    case = merge({}, *changes)
    resolved_apps = [resolved(case), *([resolved(case["neighbour"])] if "neighbour" in case else [])]
    machine = host_rules.Host(merge(SURVEY, case.get("survey", {})), resolved_apps, case.get("leaving", []), 1024)
    return [*check_app(resolved_apps[0]), *check_host(machine)]


NO_BOOT = boot(**dict.fromkeys(BOOT, ABSENT))
TWO_WORKERS = app(workers=[{}, LONG])
BROKEN = host(supervisor={"broken": [{"file": OURS, "problem": "bad syntax"}]})
UPCOMING = found(upcoming=True)
ONE_EACH = app(workers=[{"processes": 1}, {**LONG, "processes": 1}])
PASSES = None

# Rule -> rows of what its finding must say, or PASSES, and then the changes to the stock app.
CLOSED = boot(error="x", connections=ABSENT, closed={"path": "/home/ubuntu", "owner": "ubuntu", "mode": 0o750})
OLD_PHP = boot(error="x", connections=ABSENT, old_php={"found": "8.1.2", "needed": "8.3.0"})

TABLES = {
    "job-outlasts-timeout": [
        ("longest_job 60 s is not below timeout 60 s", worker(longest_job=60)),
        ("timeout 0 s (worker setting) sets no limit", worker(timeout=0)),
        ("timeout 0 s (config/horizon.php)", horizon({"timeout": 0})),
        (PASSES, worker(longest_job=59)),
        (PASSES, horizon({}, LONG_SUPERVISOR), app(horizon={"longest_job": 600})),
    ],
    "timeout-retry-after": [
        ("Set timeout to 85 or less, or raise that connection's retry_after to 91", worker(timeout=86)),
        ("Raise that connection's retry_after to 905", worker(timeout=900, longest_job=600)),
        ("60 s (connection 'database' sets none", on("database", retry_after=ABSENT)),
        ("60 s (connection 'redis' sets none", on("redis", retry_after=None)),
        ("retry_after 0 s", on("database", retry_after=0)),
        ("retry_after 0 s", on("database", retry_after="")),
        ("retry_after 60 s", on("database", retry_after="60")),
        ("not 31 s below", {"margin": 31}),
        ("90 s (assumed", OFFLINE, worker(timeout=86)),
        ("30 s (declared)", worker(connection="sqs", retry_after=30)),
        ("connection 'database', read from the app", worker(connection="failover", timeout=86)),
        ("which also polls queue 'default'", app(workers=[{}, {**LONG, "queue": "long,default"}])),
        ("shop-horizon (long): timeout 900 s", horizon({}, {**LONG_SUPERVISOR, "connection": "redis"})),
        (PASSES, worker(timeout=85)),
        (PASSES, TWO_WORKERS),
        (PASSES, app(workers=[{"connection": "redis"}, {**REDIS_LONG, "queue": "long,default"}])),
        (PASSES, app(workers=[{}, {**LONG, "queue": "default"}]), boot(connections={"database": {"store": "other"}})),
    ],
    "timeout-stopwaitsecs": [
        ("Set stopwaitsecs to 91 or more", worker(stopwaitsecs=64)),
        ("+ block_for 5 s", on("redis", block_time={"first": 5, "further": 0}), worker(stopwaitsecs=69, queue="a,b")),
        ("+ block_for 10 s", on("redis", block_time={"first": 5, "further": 5}), worker(stopwaitsecs=74, queue="a,b")),
        ("shop-horizon (long)", horizon({}, LONG_SUPERVISOR), app(horizon={"stopwaitsecs": 120})),
        (PASSES, worker(stopwaitsecs=65)),
        (PASSES, on("redis", block_time={"first": 300, "further": 0})),
    ],
    "retry-after-stopwaitsecs": [
        ("Set stopwaitsecs to 91", worker(stopwaitsecs=90)),
        (PASSES, worker(stopwaitsecs=91)),
    ],
    "retry-after-assumed": [
        ("stock 90 s", OFFLINE),
        ("stock 90 s", OFFLINE, app(horizon=True)),
        (PASSES, OFFLINE, worker(retry_after=90)),
    ],
    "retry-after-mismatch": [
        ("declared as 120 s, but is 90 s", worker(retry_after=120)),
        ("but is 960 s", horizon({}, LONG_SUPERVISOR), app(horizon={"retry_after": 90})),
        (PASSES, worker(retry_after=90)),
        (PASSES, on("sqs", retry_after=90), worker(retry_after=120)),
    ],
    "retry-after-undeclared": [
        ("visibility timeout", on("sqs", retry_after=90)),
        ("rabbitmq driver", on("mq", driver="rabbitmq")),
        (PASSES, worker(connection="sqs", retry_after=90)),
        (PASSES, on("beanstalkd")),
    ],
    "retry-after-type": [
        ("is '90'", on("redis", retry_after="90", pop_throws=True)),
        ("is '90s'", on("database", retry_after="90s")),
        (PASSES, on("redis", retry_after="90", pop_throws=False)),
        (PASSES, on("database", retry_after="90")),
    ],
    "retry-after-never": [
        ("Set it to 65", horizon(), on("redis", retry_after=None)),
        ("shop-worker", installed(), on("redis", retry_after=None)),
        (PASSES, on("redis", retry_after=None)),
        (PASSES, horizon(), on("redis", retry_after=ABSENT)),
    ],
    "connection-unknown": [
        ("Did you mean 'redis-long'?", worker(connection="redis_long")),
        ("no queue connection 'gone'", on("failover", first="gone")),
        (PASSES, worker(connection="redis-long")),
        (PASSES, OFFLINE, worker(connection="anything")),
    ],
    "connection-nothing-to-pop": [
        *((f"{driver} driver", on("x", driver=driver)) for driver in ("sync", "null", "deferred", "background")),
        ("sync driver", on("failover", first="sync")),
        (PASSES, on("failover")),
        (PASSES, on("sync"), worker(connection="database")),
    ],
    "block-for-zero": [
        ("block_for 0", on("redis", block_for=0)),
        ("block_for 0", on("redis", block_for="0")),
        (PASSES, on("redis", block_for=1)),
        (PASSES, on("redis")),
        (PASSES, on("beanstalkd")),
    ],
    "sleep-timeout": [
        ("sleep 60 s", worker(sleep=60)),
        ("sleep 3 s", horizon({"timeout": 3})),
        (PASSES, worker(sleep=59)),
    ],
    "rest-timeout": [
        ("rest 60 s reaches", worker(rest=60)),
        ("Set rest below 10", worker(rest=10, longest_job=50)),
        (PASSES, worker(rest=9, longest_job=50)),
    ],
    "option-unsupported": [
        ("no --json in Laravel 10.48.0", worker(json=True), boot(laravel="10.48.0")),
        (PASSES, worker(json=True), boot(options=[*BOOT["options"], "json"])),
        (PASSES, worker(json=True), boot(options=ABSENT)),
    ],
    "memory-limit": [
        ("memory 129 MB", worker(memory=129), boot(memory_limit=128)),
        ("memory 128 MB", boot(memory_limit=64)),
        (PASSES, boot(memory_limit=128)),
        (PASSES, worker(memory=512)),
    ],
    "ignore-unknown": [
        ("Did you mean 'restart-cache'?", OFFLINE, app(ignore=["restart-cach:shop-worker"])),
        ("'horizon-balance'", app(ignore=["horizon-balance"])),
        (PASSES, app(ignore=["restart-cache", "queue-unpolled:legacy"])),
    ],
    "root-user": [
        ("'root' is root", OFFLINE, app(user="root")),
        ("'toor' is root", app(user="toor"), found(account={"uid": 0})),
        (PASSES, app(user="rooted")),
    ],
    "user-missing": [
        ("Set user: www-data", found(account=None, storage_owner="www-data")),
        ("Give storage to a non-root account", found(account=None, storage_owner="root")),
        (PASSES, found(account=None, deployed=False)),
    ],
    "php-missing": [
        ("'php8.4'", app(php="php8.4"), found(php=None)),
        (PASSES, found(php=None, deployed=False)),
    ],
    "not-deployed": [
        ("/srv/shop/current/artisan does not exist", found(deployed=False)),
        (PASSES, OFFLINE),
    ],
    "path-closed": [
        ("cannot enter /home/ubuntu, which belongs to 'ubuntu' and has mode 0750", CLOSED),
        (PASSES, boot(error="x")),
    ],
    "php-version": [
        ("is PHP 8.1.2, and the app's Composer packages need 8.3.0", OLD_PHP),
        ("php: php8.3.", OLD_PHP),
        (PASSES, boot(error="x")),
    ],
    "boot-failed": [
        (PASSES, CLOSED),
        (PASSES, OLD_PHP),
        ("as 'shop': Error at a.php:1", NO_BOOT, boot(error="Error at a.php:1")),
        ("boots, but it is over the limit", NO_BOOT, boot(error="it is over the limit", oversized=True)),
        ("no answer", found(worker_boots={"worker": {"error": "no answer"}})),
        (PASSES, boot(error="no answer")),
    ],
    "inspection-incomplete": [
        ("every question: no answer", boot(error="no answer")),
        (PASSES, boot(error="no answer"), store("cache", error="no answer")),
        (PASSES, NO_BOOT, boot(error="no answer")),
    ],
    "php-functions": [
        ("lacks pcntl_alarm.", boot(missing_functions=["pcntl_alarm", "proc_open"])),
        ("lacks posix_kill", found(worker_boots={"worker": {**BOOT, "missing_functions": ["posix_kill"]}})),
        ("lacks proc_open", horizon(), boot(missing_functions=["proc_open"])),
        (PASSES, boot(missing_functions=["proc_open", "posix_getppid"])),
        (PASSES, app(workers=[], scheduler=True), boot(missing_functions=["pcntl_alarm"])),
    ],
    "storage-unwritable": [
        ("storage/logs (storage belongs to 'shop')", boot(unwritable=["storage/logs"])),
        ("storage (it does not exist)", boot(unwritable=["storage"]), found(storage_owner=None)),
        (PASSES, found(storage_owner="www-data")),
    ],
    "log-folder": [
        ("can write /srv/shop", found(logs={"writable_at": "/srv/shop"})),
        ("is closed to 'shop'", found(logs={"readable": False})),
        (PASSES, found(logs={"ours": False})),
    ],
    "shared-queue": [
        (
            "shop-worker also polls it with timeout 60",
            on("redis"),
            app(workers=[{"queue": "default,long"}, REDIS_LONG]),
        ),
        (PASSES, on("redis"), app(workers=[{}, {**REDIS_LONG, "queue": "long,default"}])),
        (PASSES, on("redis"), app(workers=[{"queue": "long"}, {**REDIS_LONG, "longest_job": 59}])),
        (PASSES, app(workers=[{"queue": "long"}, REDIS_LONG])),
    ],
    "restart-cache": [
        ("array driver", boot(cache={"driver": "array"})),
        ("null driver", found(worker_boots={"worker": {**BOOT, "cache": {"name": "null", "driver": "null"}}})),
        ("inside the release", boot(cache={"driver": "file", "path": f"{RELEASE}/storage/"})),
        (PASSES, boot(cache={"driver": "file", "path": "/srv/shop/shared/storage/"})),
        (PASSES, boot(cache={"driver": "file", "path": f"{RELEASE}/storage/"}), found(linked=False)),
        (PASSES, boot(cache={"driver": "array"}), app(workers=[], scheduler=True)),
    ],
    "store-unreachable": [
        ("connection 'redis' cannot be reached now: RedisException", store("queue:redis", error="RedisException")),
        ("own code needs cannot be reached now: PDOException", boot(outage="PDOException at a.php:1")),
        (PASSES, store("queue:redis", error=None)),
    ],
    "store-unwritable": [
        ("connection 'redis' answers, and takes no write: it is full", store("queue:redis", refusal="it is full")),
        (PASSES, store("queue:redis", refusal=None)),
    ],
    "check-failed": [
        ("could not be checked: TypeError", found(boot={"error": "TypeError", "check_failed": True})),
        (PASSES, found(boot={"error": "TypeError"})),
    ],
    "disk-full": [("the disk at /srv is full", found(full_disks=["/srv"])), (PASSES, found(full_disks=[]))],
    "table-missing": [
        ("'failed_jobs' of the failed-job store", store("failed", missing_table="failed_jobs")),
        (PASSES, store("failed", missing_table=None)),
    ],
    "redis-eviction": [
        ("allkeys-lru", store("queue:redis", eviction="allkeys-lru")),
        (PASSES, store("queue:redis", eviction=None)),
    ],
    "config-cache-stale": [
        (".env is newer than the cached config", boot(config_cached=True, config_stale=True)),
        (PASSES, boot(config_cached=True, config_stale=False)),
    ],
    "vendor-incomplete": [
        ("vendor lacks 2 of the packages", found(missing_packages=2)),
        ("vendor lacks 2", found(missing_packages=2, upcoming=True), app(follow_deploys=False)),
        (PASSES, found(missing_packages=2), app(follow_deploys=False)),
        (PASSES, found(missing_packages=0)),
    ],
    "environment-cached": [
        ("(A, B)", boot(config_cached=True), app(environment={"B": 1}), worker(environment={"A": 1})),
        (PASSES, boot(config_cached=True)),
        (PASSES, app(environment={"A": 1})),
    ],
    "job-timeout": [
        ("App\\Jobs\\Export has timeout 956 s, and the largest retry_after is 960 s", job(956)),
        ("0 (no limit)", job(0)),
        ("1000 s (declared)", job(2000, "sqs"), worker(connection="sqs", retry_after=1000)),
        (PASSES, job(955)),
        (PASSES, job(2000, "sync")),
        (PASSES, job(2000, "sqs")),
        (PASSES, job(2000), app(workers=[], scheduler=True)),
        (
            PASSES,
            job(2000),
            found(worker_boots={"worker": merge(FOUND, on("database", retry_after=3000)["found"])["boot"]}),
        ),
    ],
    "job-queue": [
        ("names queue 'default', and its timeout 86 s does not fit retry_after 90 s", job(86, queue="default")),
        ("names connection 'redis'", job(600, "redis")),
        ("stopwaitsecs 70 s", job(80, queue="default"), worker(stopwaitsecs=70)),
        ("timeout 60 s (config/horizon.php)", job(80, queue="default"), horizon({}, LONG_SUPERVISOR)),
        (PASSES, job(85, queue="default")),
        (PASSES, job(600, queue="long"), TWO_WORKERS),
        (PASSES, job(600, "database"), TWO_WORKERS),
        (PASSES, job(600, queue="default", computed=True)),
        (PASSES, job(2000, queue="default")),
    ],
    "job-routing": [
        ("where it goes by default", job(86), TWO_WORKERS),
        ("where it goes by default", job(600, "database"), TWO_WORKERS),
        ("retry_after 90 s", job(600, queue="unserved")),
        ("at run time", job(600, queue="default", computed=True)),
        (PASSES, job(85)),
        (PASSES, job(600, "redis-long")),
        (PASSES, job(600, queue="long"), app(workers=[{}, REDIS_LONG])),
        (PASSES, job(600), horizon()),
    ],
    "job-timeout-unreadable": [
        ("Export works out its timeout at run time", job(None)),
        ("App\\Old cannot be loaded", boot(unloadable=["App\\Old"])),
        ("were not read: no answer", boot(jobs=ABSENT, error="no answer")),
        (PASSES, job(30)),
        (PASSES, OFFLINE),
    ],
    "horizon-missing": [
        ("not installed", app(horizon=True)),
        (PASSES, horizon()),
        (PASSES, OFFLINE, app(horizon=True)),
    ],
    "horizon-environment": [
        ("(production) nothing matches it", horizon(environment="staging", matched=None, supervisors=[])),
        ("first match, '*', has no processes", horizon(matched="*", supervisors=[])),
        ("cannot make a plan", horizon(error="Exception at a.php:1", supervisors=[])),
        (PASSES, horizon(environment="staging", matched="*")),
        (PASSES, installed(matched=None, supervisors=[])),
    ],
    "horizon-connection": [
        ("database driver", horizon({"connection": "database"})),
        (PASSES, horizon({"connection": "redis-long"})),
    ],
    "horizon-job-timeout": [
        ("Export has timeout 61 s, and the largest supervisor timeout is 60 s", horizon(), job(61)),
        ("600 s", horizon(), job(600), app(workers=[{}])),
        (PASSES, horizon(), job(60)),
        (PASSES, horizon({}, LONG_SUPERVISOR), job(900)),
        (PASSES, horizon(), job(600), app(workers=[LONG])),
        (PASSES, horizon(), job(600, "database-long")),
    ],
    "horizon-timeout-mismatch": [
        ("is 900 s", horizon({}, LONG_SUPERVISOR), app(horizon={"timeout": 60})),
        (PASSES, horizon({}, LONG_SUPERVISOR), app(horizon={"timeout": 900})),
    ],
    "horizon-cluster": [
        ("Redis Cluster", horizon(cluster=True)),
        ("Redis Cluster", horizon(), on("redis", cluster=True)),
        (PASSES, installed(cluster=True), on("redis", cluster=True)),
    ],
    "horizon-tries": [
        ("unlimited", horizon({"tries": 0})),
        (PASSES, horizon({"tries": 1})),
    ],
    "retry-after-huge": [
        ("is 1041 days", on("database", retry_after=90_000_000)),
        (PASSES, on("database", retry_after=86400)),
    ],
    "daemon-command": [
        (
            "no artisan command reverb:strat",
            app(daemons=[{"name": "r", "command": "reverb:strat"}]),
            boot(unknown_commands=["reverb:strat"]),
        ),
        (PASSES, app(daemons=[{"name": "r", "command": "reverb:start"}])),
    ],
    "job-broken": [
        (
            "Export has a syntax error at app/Jobs/Export.php:3",
            boot(unloadable=["Export"], syntax_errors={"Export": "app/Jobs/Export.php:3"}),
        ),
        (PASSES, boot(unloadable=["Export"])),
    ],
    "horizon-dashboard": [
        ("'local'", horizon(), boot(environment="local")),
        (PASSES, horizon(environment="local")),
        (PASSES, boot(environment="local")),
    ],
    "system-unsupported": [
        ("Fedora 42", host(system="Fedora 42", supported=False)),
        (PASSES, host(system="Debian 13")),
    ],
    "supervisor-foreign": [
        ("as from pip: it runs; it boots.", host(supervisor={"others": ["it runs", "it boots"]})),
        ("ignore this finding on the app 'shop'", host(supervisor={"others": ["it runs"]})),
        (PASSES, host(supervisor={"others": []})),
    ],
    "supervisor-config": [
        (f"{OURS}: bad syntax", BROKEN),
        ("bad syntax", BROKEN, host(files={OURS: {"ours": True, "app": "old"}})),
        ("does not include", host(supervisor={"includes_ours": False})),
        (PASSES, BROKEN, host(files={OURS: {"ours": True, "app": "shop"}})),
        (PASSES, BROKEN, host(files={OURS: {"ours": True, "app": "old"}}), {"leaving": ["old"]}),
    ],
    "manifest-damaged": [
        ("old.json is damaged", host(damaged={"old": ["old.json"]})),
        (PASSES, host(damaged={})),
    ],
    "name-clash": [
        ("old.conf, line 3, already has a program or group 'shop-worker'", foreign("shop-worker")),
        ("was not written by the collection", host(files={OURS: {"ours": False, "app": None}})),
        ("belongs to the app 'other'", host(files={OURS: {"ours": True, "app": "other"}})),
        ("adopt takes over only", foreign("shop-worker", release=None), app(adopt=True)),
        (PASSES, foreign("shop-worker", file=OURS), host(files={OURS: {"ours": False, "app": None}}), app(adopt=True)),
        (PASSES, host(files={OURS: {"ours": True, "app": "shop"}})),
    ],
    "file-clash": [
        (LAUNCHER, host(files={LAUNCHER: {"ours": False, "app": None}})),
        (PASSES, host(files={LAUNCHER: {"ours": True, "app": None}})),
    ],
    "unmanaged-program": [
        ("program 'old'", foreign()),
        ("program 'old'", foreign(release="/srv/shop/releases/1")),
        ("program 'old'", foreign(release="/srv/shop/releases/1/api"), found(release="/srv/shop/releases/2/api")),
        (PASSES, foreign(release="/srv/shop/releases/1/admin"), found(release="/srv/shop/releases/2/api")),
        (PASSES, foreign(release="/srv/blog/releases/2")),
        (PASSES, foreign(release="/var/www/blog"), found(release="/var/www/shop")),
        (PASSES, foreign(release=None)),
        (PASSES, foreign(), app(adopt=True)),
    ],
    "redis-queue-shared": [
        ("the app 'shop' polls the same Redis queue 'default'", on("redis"), neighbour(horizon())),
        (PASSES, on("redis"), neighbour(on("redis", store="other"))),
        (PASSES, on("redis"), neighbour(on("redis", queue="blog"))),
        (PASSES, on("redis"), neighbour(on("redis"), app(path="/srv/shop/current"))),
    ],
    "path-vanished": [
        ("provisioned at /srv/shop/current", installed_app(), app(path="/srv/shop/curent"), found(deployed=False)),
        ("provisioned there", installed_app(), found(deployed=False)),
        ("does not exist", installed_app(state="stopped", release=RELEASE), found(deployed=False)),
        (PASSES, installed_app(state="waiting"), found(deployed=False)),
        (PASSES, installed_app()),
    ],
    "app-renamed": [
        ("add {name: old, state: absent}", installed_app("old")),
        ("'old' already runs", installed_app("old", path="/srv/alias", release=RELEASE)),
        (PASSES, installed_app("old", path="/srv/other")),
        (PASSES, installed_app("old"), installed_app()),
    ],
    "redis-serializer": [
        ("Set 'options' => ['serializer' => 0]", redis(packing=["serializer"])),
        ("phpredis's compression on", redis(packing=["compression"]), horizon()),
        (PASSES, redis()),
        (PASSES, redis(packing=["serializer"]), on("database")),
    ],
    "redis-cache-shared": [
        ("cache store 'main' is in the Redis database", redis(main=["0"])),
        ("cache:clear", redis(["by-port", "run"], main=["by-socket", "run"]), horizon()),
        ("shop: cache store 'main' of the app 'blog'", redis(), neighbour(redis(["2"], main=["0"]))),
        ("blog: cache store 'main' of the app 'shop'", redis(main=["2"]), on("database"), neighbour(redis(["2"]))),
        (PASSES, redis(main=["1"]), neighbour(redis(main=["1"]))),
        (PASSES, redis(main=["0"]), on("database")),
        (PASSES, redis(spare=["0"])),
    ],
    "redis-store-shared": [
        ("cache store 'spare'", redis(main=["1"], spare=["0"])),
        (PASSES, redis(main=["0"], spare=["1"])),
    ],
    "sqlite-locking": [
        ("Set 'transaction_mode' => 'IMMEDIATE' on database connection 'sqlite'", sqlite()),
        ("From Laravel 12.26 and PHP 8.4 on", sqlite(mode="IMMEDIATE", honours_mode=False)),
        ("2 workers", sqlite(), sqlite("database-long"), ONE_EACH),
        (PASSES, sqlite(), sqlite("database-long", file="b"), ONE_EACH),
        (PASSES, sqlite(), worker(processes=1)),
        (PASSES, sqlite(), app(guard=True)),
        (PASSES, sqlite(mode="IMMEDIATE")),
        (PASSES, sqlite(mode="EXCLUSIVE")),
        (PASSES, app(guard=False)),
    ],
    "log-unwritable": [
        ("`chown -h shop /logs/laravel.log`", log()),
        ("writes /logs/laravel.log, and user 'shop' cannot create a file in /logs.", log("/logs")),
        (PASSES, log(default=False)),
    ],
    "log-channel-unwritable": [("/logs/laravel.log", log(default=False)), (PASSES, log())],
    "job-class-dropped": [
        ("shop: 3 waiting jobs need the class Old", waiting(Old=3), UPCOMING),
        ("at least 1 waiting job needs the class Old", waiting(complete=False, Old=1), UPCOMING),
        (PASSES, waiting(), UPCOMING),
        (PASSES, waiting(Old=3)),
    ],
    "job-class-missing": [
        ("shop: 3 waiting jobs need the class Old", waiting(Old=3)),
        ("at least 3 waiting", waiting(Old=2), found(worker_boots={"worker": waiting(Old=3)["found"]["boot"]})),
        (PASSES, waiting(Old=3), UPCOMING),
    ],
    "job-classes-unread": [
        ("only the first 1000", waiting(complete=False), UPCOMING),
        (PASSES, waiting(), UPCOMING),
        (PASSES, waiting(complete=False)),
    ],
    "elastic-off": [
        ("scale_to_zero", worker(processes=0, max_processes=5)),
        ("max_processes is auto", worker(processes=0, max_processes="auto")),
        (PASSES, worker(processes=1, max_processes=5)),
        (PASSES, worker(processes=0)),
    ],
    "horizon-max-memory": [
        ("not above this supervisor's memory of 128 MB", horizon(), app(horizon={"max_memory": 128})),
        (PASSES, horizon(), app(horizon={"max_memory": 129})),
    ],
    "memory-host": [
        ("3200 MB", worker(processes=25)),
        (PASSES, worker(processes=24)),
    ],
}


@pytest.mark.parametrize(
    ("rule", "says", "changes"),
    [
        pytest.param(rule, says, changes, id=f"{rule}-{number}")
        for rule, rows in TABLES.items()
        for number, (says, *changes) in enumerate(rows)
    ],
)
def test_rule(rule, says, changes):
    text = "\n".join(block(finding for finding in findings_for(*changes) if finding.id == rule))
    if says is PASSES:
        assert text == ""
    else:
        assert says in text


@pytest.mark.parametrize("changes", [{}, on("redis"), on("failover"), horizon(), TWO_WORKERS, boot(config_cached=True)])
def test_a_stock_app_has_no_finding(changes):
    assert findings_for(changes) == []


@pytest.mark.parametrize(
    ("changes", "chains"),
    [
        ({}, ["60 < 90 < 120"]),
        (TWO_WORKERS, ["60 < 90 < 120", "600 < 900 < 960 < 990"]),
        (horizon({}, LONG_SUPERVISOR), ["60 < 90 < 990", "900 < 960 < 990"]),
        (on("redis", block_time={"first": 40, "further": 0}), ["60 < 90 < 130"]),
        (worker(connection="sqs", retry_after=300), ["60 < 300 < 330"]),
    ],
)
def test_derived_chains(changes, chains):
    assert [str(pool.chain) for pool in resolved(changes).pools] == chains


def test_a_failover_polls_its_own_default_queue():
    [pool] = resolved(on("failover", first="redis-long")).pools
    assert (pool.connection, pool.queues) == ("redis-long", ["default"])


def test_each_rule_has_a_table_with_a_finding_and_a_near_miss():
    outcomes = {rule: {says is PASSES for says, *_ in rows} for rule, rows in TABLES.items()}
    assert outcomes == {rule: {True, False} for rules in TABLED for rule in rules.checks}


def test_the_page_has_each_rule_with_its_severity():
    rows = re.findall(
        r"^\| `([\w-]+)` \| (\w+)(, cannot be ignored)? \|(?: [^|]+ \|){3}$", PAGE.read_text(), re.MULTILINE
    )
    documented = sorted((rule, severity, not fixed) for rule, severity, fixed in rows)
    assert documented == sorted((rule, *RULES[rule][:2]) for rules in DOCUMENTED for rule in rules.checks)


def test_many_classes_are_one_block_whose_advice_passes():
    jobs = [{"name": f"Job{n}", "timeout": 100 + n, "connection": "redis", "queue": None} for n in range(31)]
    long = merge(horizon(), boot(jobs=jobs), app(ignore=["horizon-job-timeout:Job30"]))
    lines = block(finding for finding in findings_for(long) if finding.id == "horizon-job-timeout")
    assert (len(lines), sum("error:" in line for line in lines)) == (32, 1)
    assert "a timeout of 129 or more in config/horizon.php, and its connection a retry_after of 134" in lines[-1]
    assert findings_for(horizon({"timeout": 129}), on("redis", retry_after=134), boot(jobs=jobs[:30])) == []


@pytest.mark.parametrize(
    "changes",
    [
        horizon({"queue": "default,mail,low"}),
        merge(
            horizon({"connection": "rabbit"}), boot(connections={"rabbit": {"driver": "rabbitmq", "queue": "default"}})
        ),
        horizon(cluster=True, supports_cluster=True),
    ],
)
def test_an_ordinary_horizon_has_no_finding(changes):
    assert findings_for(changes) == []
