"""Each finding against a booted app, beside a near miss. All cases of a server share one run of validate."""

import io
import json
import re
import tarfile
from collections import defaultdict
from dataclasses import dataclass, field

import pytest

from harness import Server, release

SECRET = "hunter2-s3cret"
EVICTING, SILENT, CLOSED, WITH_SOCKET, CLUSTERED = range(6380, 6385)  # ports inside the server
PARAGRAPH = re.compile(r"^( *(?:error|warning|unknown): )(.*?)  \[([\w-]+)\]$", re.MULTILINE | re.DOTALL)

# The fixture app without and with Horizon, which each case copies, and what the cases point at.
PREPARE = f"""
store=$(cat /opt/test-host/store)
$store --daemonize yes --bind 127.0.0.1 --dir /tmp --port {EVICTING} --maxmemory 64mb --maxmemory-policy allkeys-lru
$store --daemonize yes --bind 127.0.0.1 --dir /tmp --port {WITH_SOCKET} --unixsocket /tmp/redis.sock \\
    --unixsocketperm 777
$store --daemonize yes --bind 127.0.0.1 --dir /tmp --port {CLUSTERED} --cluster-enabled yes \\
    --cluster-announce-ip 127.0.0.1
setsid python3 -c 'import socket, time
silent = socket.create_server(("127.0.0.1", {SILENT}))
time.sleep(3600)' &> /dev/null &
useradd stranger
install -o plain /dev/null /srv/empty.sqlite
php_with() {{ printf '#!/bin/sh\\nexec php %s "$@"\\n' "$2" | install /dev/stdin "/usr/local/bin/$1"; }}
php_with php-no-alarm '-d disable_functions=pcntl_alarm'
php_with php-no-kill '-d disable_functions=posix_kill'
php_with php-no-proc '-d disable_functions=proc_open'
php_with php-no-exec '-d disable_functions=exec,shell_exec,system,pcntl_fork'
php_with php-128 '-d memory_limit=128M'
apt-get install -qq supervisor > /dev/null
${{store%-server}}-cli -p {CLUSTERED} cluster addslotsrange 0 16383
program() {{ printf '[program:%s]\\ncommand=php /srv/%s/current/artisan %s\\n' "$1" "$1" "$2"; }}
{{ program unmanaged queue:work; program other_program reverb:start; }} > /etc/supervisor/conf.d/own.conf
cron_line() {{ echo "$1 * * * * plain php /srv/$2/current/artisan schedule:run"; }}
{{ cron_line '0' own_cron; cron_line '#0' own_cron_off; }} | install -Dm644 /dev/stdin /etc/cron.d/own
"""


@dataclass
class Case:
    """An app and the ids that it must get, no more and no less. `says` must be in their text."""

    ids: str = ""
    says: str = ""
    env: dict = field(default_factory=dict)
    config: dict = field(default_factory=dict)  # key -> PHP
    files: dict = field(default_factory=dict)
    shell: str = ""  # run as root in the release
    worker: dict | None = None
    app: dict = field(default_factory=dict)
    horizon: bool = False
    on: tuple = (13,)  # 13 stands for the scenario's own server
    since: int = 8
    before: int = 99


BOTH = (8, 13)
REDIS = {"QUEUE_CONNECTION": "redis"}
NO_DATABASE = {**REDIS, "CACHE_STORE": "redis", "QUEUE_FAILED_DRIVER": "null"}
DATABASE_RETRY, REDIS_RETRY = "queue.connections.database.retry_after", "queue.connections.redis.retry_after"
SUPERVISOR = "horizon.defaults.supervisor-1"
CACHE_CONFIG = "runuser -u $user -- php artisan config:cache"
LONG = {"name": "long", "connection": "database-long", "timeout": 900, "longest_job": 600}
NO_LONG = {"queue.connections.database-long": "null", "queue.connections.redis-long": "null"}
SECOND_SUPERVISOR = "['connection' => 'redis-long', 'timeout' => 900, 'tries' => 1]"
CLUSTER = "[['host' => '127.0.0.1', 'port' => 6379]]"
USE_REDIS = "app('redis')->get('key');"


def php(name, declaration, uses=""):
    namespace, _, short = f"App/{name}".replace("/", "\\").rpartition("\\")
    head = f"<?php\nnamespace {namespace};\nuse Illuminate\\Contracts\\Queue\\ShouldQueue;\n{uses}\n"
    return {f"app/{name}.php": head + declaration.replace("NAME", short)}


def job(name, body, attributes=""):
    uses = "use App\\Support\\{Lanes, Limits as L};\nuse Illuminate\\Queue\\Attributes\\{Connection, Queue, Timeout};"
    declaration = f"{attributes}\nclass NAME implements ShouldQueue\n{{\nuse \\Illuminate\\Bus\\Queueable;\n{body}\n}}"
    return php(name, declaration, uses)


def built(name, code, more=""):
    return job(name, f"public $timeout;\npublic function __construct($big = false)\n{{\n{code}\n}}\n{more}")


def provider(code):
    body = f"class NAME extends \\Illuminate\\Support\\ServiceProvider {{ public function boot() {{ {code} }} }}"
    return php("Providers/AppServiceProvider", body)


def command(code):
    constructor = f"public function __construct() {{ parent::__construct(); {code} }}"
    body = f"class NAME extends \\Illuminate\\Console\\Command {{ protected $signature = 'eager'; {constructor} }}"
    return php("Console/Commands/Eager", body)


def schedule(code):
    return {"routes/schedule.php": f"<?php {code}"}


def spare_queue(megabytes):
    return {"queue.connections.spare": f"['driver' => 'sync', 'queue' => str_repeat('x', {megabytes} << 20)]"}


def horizon(*arguments, **options):
    return Case(*arguments, horizon=True, **options)


def logging(default, **channels):
    return {"logging.default": f"'{default}'"} | {f"logging.channels.{name}": each for name, each in channels.items()}


def queued(code, *gone):
    """Runs PHP in the app, and then takes some of its classes away."""
    return {
        "files": QUEUED | {"queue.php": f"{BOOT} {code}"},
        "shell": f"runuser -u $user php queue.php; rm -f {' '.join(f'app/{name}.php' for name in gone)}",
    }


BOOT = """<?php namespace App; require 'vendor/autoload.php';
(require 'bootstrap/app.php')->make(\\Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();"""
QUEUED = {
    **job("Old", ""),
    **job(
        "Kept", "use \\Illuminate\\Queue\\SerializesModels; function __construct(public $a = 0, public $class = 0) {}"
    ),
    **php("Sealed", "class NAME implements ShouldQueue, \\Illuminate\\Contracts\\Queue\\ShouldBeEncrypted {}"),
    **php("Letter", "class NAME extends \\Illuminate\\Mail\\Mailable {}"),
    **php(
        "Notice",
        "class NAME extends \\Illuminate\\Notifications\\Notification implements ShouldQueue"
        " { use \\Illuminate\\Bus\\Queueable; }",
    ),
    **php("Hears", "class NAME implements ShouldQueue { function handle() {} }"),
    **php("Order", "class NAME extends \\Illuminate\\Database\\Eloquent\\Model {}"),
}
EACH_STATE = (
    "$q = app('queue'); $q->push(new Old); $q->pop(); $q->later(900, new Old); $q->bulk(array_fill(0, 201, new Old));"
)
EACH_KIND = """$q = app('queue'); $q->push((new Kept)->chain([new Kept, new Old])); $q->push(new Sealed);
$q->push(new \\Illuminate\\Mail\\SendQueuedMailable(new Letter)); $q->push(new Kept(new Order));
$q->push(new \\Illuminate\\Notifications\\SendQueuedNotifications(collect(), new Notice));
app('events')->listen('sold', Hears::class); event('sold');"""
KINDS = ("Old", "Sealed", "Letter", "Order", "Notice", "Hears")
LOOKALIKES = """$q = app('queue'); $q->push(new Kept(serialize(new Old))); $q->push(new Kept(new Order, 'Old'));
$q->push(new Kept((new Order)->newCollection())); $q->pushRaw('not JSON'); $q->push(new Old, '', 'unpolled');"""
REDIS_CACHE = {**REDIS, "CACHE_STORE": "redis"}
ONE_NODE = f"[['host' => '127.0.0.1', 'port' => {CLUSTERED}, 'database' => %d]]"
ON_CLUSTER = {"database.redis.clusters.jobs": ONE_NODE % 0, "queue.connections.redis.connection": "'jobs'"}
IMMEDIATE = {"database.connections.sqlite.transaction_mode": "'immediate'"}
ROOTS_FILE = "install -m 644 /dev/null storage/logs/%s"
DAILY = "['driver' => 'daily', 'path' => storage_path('logs/day.txt')]"
AUDIT = "['driver' => 'monolog', 'handler' => Monolog\\Handler\\StreamHandler::class, 'with' => ['stream' => '%s']]"
STACK = "['driver' => 'stack', 'channels' => ['null', 'daily'], 'ignore_exceptions' => %s]"
SLOW = job("Jobs/Slow", "public $timeout = 600;")

CASES = {
    "stock": Case(files=php("Jobs/Before", "class NAME extends LedgerJob {}"), on=BOTH),
    "stock_cached": Case(shell=CACHE_CONFIG, on=BOTH),
    "stock_redis": Case(env={**REDIS, "CACHE_STORE": "redis"}, app={"scheduler": True}, on=BOTH),
    "framework_config": Case(
        env={"DB_DATABASE": "/srv/plain/shared/storage/database.sqlite"}, shell="rm config/*", since=11
    ),
    "job_too_long": Case("job-outlasts-timeout", "longest_job 60 s", worker={"longest_job": 60}),
    "job_short_enough": Case(worker={"longest_job": 59}),
    # retry_after
    "retry_tight": Case("timeout-retry-after", "retry_after 64 s", env={"DB_QUEUE_RETRY_AFTER": 64}, on=BOTH),
    "retry_enough": Case(env={"DB_QUEUE_RETRY_AFTER": 65}),
    "retry_cached": Case(
        "timeout-retry-after",
        "retry_after 30 s",
        shell=f"DB_QUEUE_RETRY_AFTER=30 {CACHE_CONFIG}",
        on=BOTH,
    ),
    "retry_absent": Case(
        "timeout-retry-after",
        "60 s (connection 'bare' sets none",
        config={"queue.connections.bare": "['driver' => 'database', 'table' => 'jobs', 'queue' => 'default']"},
        worker={"connection": "bare"},
    ),
    "retry_null": Case("timeout-retry-after", "retry_after 60 s", env=REDIS, config={REDIS_RETRY: "null"}),
    "retry_null_fits": Case(env=REDIS, config={REDIS_RETRY: "null"}, worker={"timeout": 55}),
    "retry_zero": Case("timeout-retry-after", "retry_after 0 s", config={DATABASE_RETRY: "0"}),
    "retry_text_redis": Case("retry-after-type", "'90'", env=REDIS, config={REDIS_RETRY: "'90'"}, since=11),
    "retry_text_old_redis": Case(env=REDIS, config={REDIS_RETRY: "'90'"}, on=BOTH, before=11),
    "retry_text_database": Case(config={DATABASE_RETRY: "'90'"}, on=BOTH),
    "retry_declared_wrong": Case("retry-after-mismatch", "declared as 120 s", worker={"retry_after": 120}),
    "retry_declared_right": Case(worker={"retry_after": 90}),
    "retry_own_environment": Case(
        worker={"timeout": 600, "environment": {"DB_QUEUE_RETRY_AFTER": 700}}, config=NO_LONG, files=SLOW
    ),
    "two_pollers": Case(
        "timeout-retry-after",
        "connection 'database', which also polls queue 'default'",
        app={"workers": [{}, {**LONG, "queue": "long,default"}]},
    ),
    "two_pollers_apart": Case(app={"workers": [{}, LONG]}),
    "two_redis_pollers": Case(
        env=REDIS, app={"workers": [{}, {**LONG, "connection": "redis-long", "queue": "long,default"}]}
    ),
    "long_queue_shared": Case(
        "shared-queue", env=REDIS, app={"workers": [{"queue": "default,long"}, {**LONG, "connection": "redis-long"}]}
    ),
    "sqs": Case("retry-after-undeclared queue-unpolled", "visibility timeout", worker={"connection": "sqs"}),
    "sqs_declared": Case("queue-unpolled", worker={"connection": "sqs", "retry_after": 90}),
    "own_driver": Case(
        "retry-after-undeclared",
        "rabbitmq",
        env={"QUEUE_CONNECTION": "mq"},
        config={"queue.connections.mq": "['driver' => 'rabbitmq', 'retry_after' => 90]"},
    ),
    # connections and options
    "misspelt": Case("connection-unknown queue-unpolled", "Did you mean 'redis'?", worker={"connection": "reddis"}),
    "sync": Case("connection-nothing-to-pop", env={"QUEUE_CONNECTION": "sync"}, on=BOTH),
    "no_connection": Case("connection-nothing-to-pop", "null driver", env={"QUEUE_CONNECTION": "null"}),
    "failover": Case(worker={"connection": "failover"}, since=12),
    "failover_to_sync": Case(
        "connection-nothing-to-pop queue-unpolled",
        worker={"connection": "failover"},
        config={"queue.connections.failover.connections": "['sync', 'database']"},
        since=12,
    ),
    "block_for_ever": Case("block-for-zero", env=REDIS, config={"queue.connections.redis.block_for": "0"}),
    "block_for_five": Case(env=REDIS, config={"queue.connections.redis.block_for": "5"}),
    "sleep_long": Case("sleep-timeout", worker={"sleep": 60}),
    "rest_long": Case("rest-timeout", worker={"rest": 10, "longest_job": 50}),
    "pauses_short": Case(worker={"sleep": 59, "rest": 9, "longest_job": 50}),
    "json_old": Case("option-unsupported", "no --json", worker={"json": True}, on=BOTH, before=11),
    "json_new": Case(worker={"json": True}, since=12),
    "unused_bad_url": Case(config={"database.redis.default.url": "'redis://:80'"}),
    # PHP and the user
    "no_php": Case("php-missing retry-after-assumed", app={"php": "php5.6"}),
    "not_php": Case("boot-failed", app={"php": "/bin/false"}),
    "no_vendor": Case("boot-failed", "vendor/autoload.php", shell="rm -r vendor"),
    "no_alarm": Case("php-functions", "pcntl_alarm", app={"php": "php-no-alarm"}, on=BOTH),
    "no_kill": Case("php-functions", "posix_kill", app={"php": "php-no-kill"}),
    "no_proc": Case(app={"php": "php-no-proc"}),
    "memory_high": Case("memory-limit", "128 MB", worker={"memory": 129}, app={"php": "php-128"}),
    "memory_stock": Case(app={"php": "php-128"}),
    "not_the_owner": Case(
        "storage-unwritable log-unwritable", "belongs to 'plain'", env=NO_DATABASE, app={"user": "stranger"}
    ),
    "root_logs": Case("storage-unwritable log-unwritable", "storage/logs", shell="chown root storage/logs"),
    "root_log": Case("log-unwritable", "logs/laravel.log", shell=ROOTS_FILE % "laravel.log", on=BOTH),
    "root_log_unused": Case(shell=ROOTS_FILE % "laravel.log", config=logging("own", own=AUDIT % "php://stderr")),
    "root_log_today": Case(
        "log-unwritable",
        "logs/day-20",
        config=logging("stack", stack=STACK % "false", daily=DAILY),
        shell="; ".join(ROOTS_FILE % f"day-$(date -ud {day} +%F).txt" for day in ("today", "tomorrow")),
        on=BOTH,
    ),
    "root_log_old": Case(config=logging("daily", daily=DAILY), shell=ROOTS_FILE % "day-2020-01-01.txt"),
    "root_log_shielded": Case(
        config=logging("stack", stack=STACK % "true", daily=DAILY), shell=ROOTS_FILE % "day-$(date -u +%F).txt"
    ),
    "log_in_roots_folder": Case(
        "log-unwritable", "create a file in /var/log.", config=logging("own", own=AUDIT % "/var/log/new/own.txt")
    ),
    "log_in_new_folder": Case(config=logging("own", own=AUDIT % "/tmp/new/own.txt")),
    "log_other_channel": Case("log-channel-unwritable", "'own'", config=logging("single", own=AUDIT % "/own.txt")),
    "no_user": Case("user-missing retry-after-assumed", "Set user: plain", app={"user": "nobody_here"}),
    "logs_in_app": Case("log-folder", app={"log_dir": "/srv/logs_in_app/current/storage/logs"}),
    "undeployed": Case("not-deployed retry-after-assumed", shell="rm artisan"),
    # apps that misbehave
    "noisy": Case(
        files=provider(
            f"echo '{{\"error\": \"{SECRET}\"}}', str_repeat('x', 1 << 20); fwrite(STDERR, '{SECRET}'); ob_start();"
        ),
        on=BOTH,
    ),
    "throws": Case(
        "boot-failed",
        "RuntimeException at app/Providers/AppServiceProvider.php:5",
        files=provider(f"throw new \\RuntimeException('{SECRET}');"),
        on=BOTH,
    ),
    "exits": Case("boot-failed", files=provider(f"exit('{SECRET}');")),
    "bad_syntax": Case(
        "boot-failed", "ParseError at config/bad.php:1", files={"config/bad.php": f"<?php 1 '{SECRET}';"}
    ),
    "hangs": Case("boot-failed", "no answer within 20 s", files=provider("sleep(600);")),
    "answer_too_large": Case(
        "boot-failed", "but its answer is over the limit of 8 MB", config=spare_queue(megabytes=9)
    ),
    "answer_large": Case(config=spare_queue(megabytes=1)),
    "schedule_throws_old": Case(
        "inspection-incomplete", files=schedule(f"throw new Exception('{SECRET}');"), on=BOTH, before=11
    ),
    # stores
    "cache_array": Case("restart-cache", "array driver", env={"CACHE_STORE": "array"}),
    "cache_null": Case("restart-cache", "null driver", env={"CACHE_STORE": "null"}, on=BOTH),
    "cache_in_release": Case(
        "restart-cache",
        "inside the release",
        env={"CACHE_STORE": "file"},
        shell="rm storage; mv ../../shared/storage .",
    ),
    "cache_undefined": Case("boot-failed", "InvalidArgumentException", env={"CACHE_STORE": "nowhere"}, on=BOTH),
    "cache_shared_files": Case(env={"CACHE_STORE": "file"}),
    "redis_down": Case(
        "store-unreachable",
        "connection 'redis'",
        env={**REDIS, "REDIS_PORT": CLOSED, "REDIS_PASSWORD": SECRET},
        on=BOTH,
    ),
    "redis_down_unused": Case(env={"REDIS_PORT": CLOSED}),
    "redis_hangs": Case(
        "store-unreachable",
        "connection 'redis'",
        env={**REDIS, "REDIS_PORT": SILENT},
        files=schedule("$schedule->command('queue:prune-failed')->daily();"),
        app={"scheduler": True, "prune_failed": 24, "prune_batches": 24},
    ),
    "database_gone": Case("store-unreachable", "the failed-job store", env={"DB_DATABASE": f"/{SECRET}"}, on=BOTH),
    "down_for_schedule": Case(
        "store-unreachable", "routes/schedule.php:1", env={"REDIS_PORT": CLOSED}, files=schedule(USE_REDIS), on=BOTH
    ),
    "hangs_for_schedule": Case("store-unreachable", "own code", env={"REDIS_PORT": SILENT}, files=schedule(USE_REDIS)),
    "down_for_command": Case(
        "store-unreachable timeout-retry-after",
        "own code",
        env={"DB_DATABASE": "/gone", "DB_QUEUE_RETRY_AFTER": 60},
        files=command("app('db')->select('select 1');"),
        on=BOTH,
    ),
    "down_for_provider": Case("store-unreachable", "own code", env={"REDIS_PORT": CLOSED}, files=provider(USE_REDIS)),
    "bad_query": Case("boot-failed", "QueryException", files=provider(f"app('db')->select('{SECRET}');")),
    "no_tables": Case("table-missing", "'jobs'", env={"DB_DATABASE": "/srv/empty.sqlite"}, on=BOTH),
    "no_failed_table": Case("table-missing", "'lost'", config={"queue.failed.table": "'lost'"}),
    "failed_not_kept": Case(env={"QUEUE_FAILED_DRIVER": "null"}, config={"queue.failed.table": "'lost'"}),
    "evicting": Case("redis-eviction", "allkeys-lru", env={**REDIS, "REDIS_PORT": EVICTING}, on=BOTH),
    "evicting_cache": Case(env={"CACHE_STORE": "redis", "REDIS_PORT": EVICTING}),
    "serializer": Case(
        "redis-serializer", "serializer on", env=REDIS, config={"database.redis.options.serializer": "1"}, on=BOTH
    ),
    "serializer_off_for_queue": Case(
        env=REDIS_CACHE,
        config={"database.redis.options.serializer": "1", "database.redis.default.options": "['serializer' => 0]"},
        on=BOTH,
    ),
    "serializer_by_provider": Case(
        "redis-serializer", env=REDIS, files=provider("app('redis')->client()->setOption(\\Redis::OPT_SERIALIZER, 1);")
    ),
    "serializer_while_down": Case(
        "redis-serializer store-unreachable",
        env={**REDIS, "REDIS_PORT": CLOSED},
        config={"database.redis.default.serializer": "1"},
    ),
    "compression": horizon("redis-serializer", "compression on", config={"database.redis.default.compression": "1"}),
    "cluster_serializer": Case(
        "redis-serializer", env=REDIS, config=ON_CLUSTER | {"database.redis.clusters.options.serializer": "1"}, on=BOTH
    ),
    # Every app's cache counts against every app's queue, so each of these has a database or a Redis to itself.
    "cache_with_queue": Case(
        "redis-cache-shared", "store 'redis'", env={**REDIS_CACHE, "REDIS_DB": 3, "REDIS_CACHE_DB": 3}, on=BOTH
    ),
    "cache_by_url": Case(
        "redis-cache-shared",
        env={**REDIS_CACHE, "REDIS_DB": 4},
        config={"database.redis.cache.url": "'redis://localhost/4'"},
    ),
    "cache_by_socket": Case(
        "redis-cache-shared",
        env={**REDIS_CACHE, "REDIS_PORT": WITH_SOCKET},
        config={"database.redis.cache": "['host' => '/tmp/redis.sock', 'port' => 0]"},
        on=BOTH,
    ),
    "cache_on_other_redis": Case(
        env={**REDIS_CACHE, "REDIS_DB": 5, "REDIS_CACHE_DB": 5}, config={"database.redis.cache.port": WITH_SOCKET}
    ),
    "cache_not_default": Case("redis-store-shared", env={**REDIS, "REDIS_DB": 6, "REDIS_CACHE_DB": 6}),
    "cache_failover": Case(
        "redis-cache-shared",
        env={**REDIS, "REDIS_DB": 7, "REDIS_CACHE_DB": 7, "CACHE_STORE": "either"},
        config={"cache.stores.either": "['driver' => 'failover', 'stores' => ['redis', 'array']]"},
        since=12,
    ),
    "cache_next_door": Case(env={"CACHE_STORE": "redis", "REDIS_CACHE_DB": 8}),
    "queue_next_door": Case("redis-cache-shared", "app 'cache_next_door'", env={**REDIS, "REDIS_DB": 8}),
    "cluster_cache": Case(
        "redis-store-shared",
        env=REDIS,
        config=ON_CLUSTER | {"database.redis.clusters.more": ONE_NODE % 1, "cache.stores.redis.connection": "'more'"},
    ),
    "sqlite_unguarded": Case("sqlite-locking", "transaction_mode", app={"guard": False}, on=BOTH),
    "sqlite_alone": Case(app={"guard": False}, worker={"processes": 1}),
    "sqlite_immediate": Case(app={"guard": False}, config=IMMEDIATE, since=13),
    "sqlite_immediate_old": Case("sqlite-locking", "12.26", app={"guard": False}, config=IMMEDIATE, on=BOTH, before=12),
    # jobs that wait
    "class_gone": Case("job-class-missing", ": 203 waiting jobs need", **queued(EACH_STATE, "Old"), on=BOTH),
    "class_gone_redis": Case(
        "job-class-missing", ": 203 waiting jobs need", env=REDIS, **queued(EACH_STATE, "Old"), on=BOTH
    ),
    "classes_gone": Case("job-class-missing", **queued(EACH_KIND, *KINDS), on=BOTH),
    "classes_kept": Case(**queued(EACH_KIND)),
    "class_in_data": Case(**queued(LOOKALIKES, "Old"), on=BOTH),
    "zero_to_five": Case("elastic-off", "scale_to_zero", worker={"processes": 0, "max_processes": 5}),
    "horizon_small": horizon("horizon-max-memory", app={"horizon": {"max_memory": 100}}),
    # the host
    "twin_one": Case(env={**REDIS, "REDIS_PREFIX": "twin"}),
    "twin_two": Case(
        "redis-queue-shared", "'twin_one'", env={**REDIS, "REDIS_PREFIX": "twin", "REDIS_HOST": "localhost"}
    ),
    "twin_own_database": Case(env={**REDIS, "REDIS_PREFIX": "twin", "REDIS_DB": 2}),
    "unmanaged": Case("unmanaged-program", "own.conf"),
    "other_program": Case(),
    "own_cron": Case("scheduler-twice", "/etc/cron.d/own, line 1", app={"scheduler": True}),
    "own_cron_off": Case(app={"scheduler": True}),
    "environment_void": Case("environment-cached", "TOKEN", shell=CACHE_CONFIG, app={"environment": {"TOKEN": SECRET}}),
    "environment_live": Case(app={"environment": {"TOKEN": SECRET}}),
    "ignored": Case(env={"CACHE_STORE": "array"}, app={"ignore": ["restart-cache"]}),
    # Horizon
    "horizon_stock": horizon(on=BOTH),
    "horizon_cached": horizon(shell=CACHE_CONFIG),
    "horizon_absent": Case("horizon-missing retry-after-assumed", app={"horizon": True}),
    "horizon_staging": horizon(
        "horizon-environment retry-after-assumed queue-unpolled", "'staging'", env={"APP_ENV": "staging"}
    ),
    "horizon_wildcard": horizon(env={"APP_ENV": "staging"}, config={"horizon.environments.stag*": "[]"}),
    "horizon_hidden": horizon(
        "horizon-environment retry-after-assumed queue-unpolled",
        "first match, '*'",
        config={"horizon.environments": "['*' => ['supervisor-1' => ['maxProcesses' => 0]], 'production' => []]"},
    ),
    "horizon_bad_plan": horizon(
        "horizon-environment retry-after-assumed queue-unpolled", config={f"{SUPERVISOR}.minProcesses": "0"}
    ),
    "horizon_database": horizon("horizon-connection queue-unpolled", env={"HORIZON_CONNECTION": "database"}),
    "horizon_tight": horizon("timeout-retry-after", "(supervisor-1): timeout 86 s", env={"HORIZON_TIMEOUT": 86}),
    "horizon_enough": horizon(env={"HORIZON_TIMEOUT": 85}),
    "horizon_never": horizon("retry-after-never", config={REDIS_RETRY: "null"}),
    "horizon_declared": horizon("horizon-timeout-mismatch", app={"horizon": {"timeout": 30}}),
    "horizon_slow_job": horizon(
        "horizon-job-timeout", "App\\Jobs\\Slow", files=job("Jobs/Slow", "public $timeout = 61;")
    ),
    "horizon_two": horizon(
        config={"horizon.environments.production.long": SECOND_SUPERVISOR},
        files=job("Jobs/Quick", "public $timeout = 60;")
        | built("Jobs/Slow", "$this->timeout = 900; $this->onConnection('redis-long');"),
    ),
    "horizon_cluster": horizon(
        "horizon-cluster", config={"database.redis.clusters.many": CLUSTER, "horizon.use": "'many'"}
    ),
    "horizon_idle_cluster": horizon(config={"database.redis.clusters.many": CLUSTER}),
    "horizon_tries": horizon("horizon-tries", env={"HORIZON_TRIES": 0}),
    "horizon_ordered": horizon(env={"HORIZON_QUEUES": "high,default", "HORIZON_BALANCE": "false"}),
    "horizon_local": horizon("horizon-dashboard", env={"APP_ENV": "local"}),
    "horizon_redis_down": horizon("store-unreachable", "connection 'redis'", env={"REDIS_PORT": CLOSED}),
    "horizon_no_proc": horizon("php-functions", "proc_open", app={"php": "php-no-proc"}),
    "horizon_no_exec": horizon(app={"php": "php-no-exec"}),
}

# One app has all these classes, a worker with retry_after 90 and one for the queue "long" with 960.
TOO_LONG = "public $timeout = 2000;"
TO_LONG = "$this->onConnection('database-long')->onQueue('long');"
MAIL = "class NAME extends \\Illuminate\\Mail\\Mailable implements ShouldQueue"
NOTICE = "class NAME extends \\Illuminate\\Notifications\\Notification implements ShouldQueue"
LISTENER = "class NAME implements ShouldQueue"
PACKAGE = "<?php namespace Acme; class Import implements \\Illuminate\\Contracts\\Queue\\ShouldQueue"
SUPPORT = {
    **php("Support/Limits", "class NAME { const LONG = 2000; }"),
    **php("Support/Lanes", "enum NAME: string { case Long = 'long'; }"),
    **php("Support/Patient", f"trait NAME {{ {TOO_LONG} }}"),
    **php("Support/Queued", "interface NAME extends ShouldQueue {}"),
    **provider(
        "require base_path('vendor/acme.php');"
        "app('events')->listen('sold', [\\App\\Sales\\Tell::class, 'handle']);"
        "app()->bound('queue.routes') && app('queue')->route(\\App\\Jobs\\Routed::class, 'long', 'database-long');"
    ),
    "vendor/acme.php": f"{PACKAGE} {{ {TOO_LONG} }}",
}
# The id that each class gets: the same everywhere, or from Laravel 13 and before it.
CLASSES = [
    ("", job("Jobs/Plain", "")),
    ("", job("Jobs/Fits", "public $timeout = 85;")),
    ("job-routing", job("Jobs/JustOver", "public $timeout = 86;")),
    ("job-timeout", job("Jobs/Property", TOO_LONG)),
    ("job-timeout", job("Jobs/Endless", "public $timeout = 0;")),
    ("", job("Jobs/Hidden", "protected $timeout = 2000;")),
    ("", php("Jobs/NotQueued", f"class NAME {{ {TOO_LONG} }}")),
    ("", php("Jobs/Base", f"abstract class NAME implements ShouldQueue {{ {TOO_LONG} }}")),
    ("job-timeout", php("Billing/Heir", "final class NAME extends Parental {}", "use App\\Jobs\\Base as Parental;")),
    ("", php("Jobs/ModestHeir", "class NAME extends Base { public $timeout = 30; }")),
    ("job-timeout", job("Jobs/WithTrait", "use \\App\\Support\\Patient;")),
    ("job-timeout", php("Billing/ByInterface", f"class NAME implements \\App\\Support\\Queued {{ {TOO_LONG} }}")),
    ("job-timeout", php("Billing/FromPackage", "class NAME extends \\Acme\\Import {}")),
    ("job-timeout", php("Mail/Report", f"{MAIL} {{ {TOO_LONG} }}")),
    ("job-timeout", php("Notifications/Paid", f"{NOTICE} {{ {TOO_LONG} }}")),
    ("job-timeout", php("Listeners/Index", f"{LISTENER} {{ {TOO_LONG} }}")),
    ("", php("Listeners/Built", f"{LISTENER} {{ function __construct() {{ $this->timeout = 2000; }} }}")),
    (("", "job-timeout"), php("Sales/Tell", f"{LISTENER} {{ function __construct() {{ $this->timeout = 2000; }} }}")),
    ("", php("Listeners/Via", f"{LISTENER} {{ public $timeout = 600; function viaQueue() {{ return 'long'; }} }}")),
    (("job-timeout", ""), job("Jobs/Attribute", "", "#[Timeout(2000)]")),
    (("job-timeout", ""), php("Jobs/AttributeHeir", "class NAME extends Attribute {}")),
    (("", "job-routing"), job("Jobs/AttributeQueue", "public $timeout = 600;", "#[Queue(Lanes::Long)]")),
    (("", "job-routing"), job("Jobs/Routed", "public $timeout = 600;")),
    ("job-timeout", built("Jobs/Product", "$this->timeout = 60 * 60;")),
    ("job-timeout", built("Jobs/Constant", "$this->timeout = L::LONG;")),
    (
        "job-timeout",
        php("Jobs/Caller", "class NAME extends Product { function __construct() { parent::__construct(); } }"),
    ),
    ("", php("Jobs/NonCaller", "class NAME extends Product { function __construct() {} }")),
    ("job-timeout", built("Jobs/Helper", "$this->prepare();", "private function prepare() { $this->timeout = 2000; }")),
    ("job-timeout", built("Jobs/Branch", "$this->timeout = 30; if ($big) { $this->timeout = 2000; }")),
    ("", built("Jobs/Commented", "// $this->timeout = 2000;\n$this->timeout = 30; $url = 'http://a;b';")),
    ("", built("Jobs/Configured", "$this->timeout = (int) config('jobs.timeout', 30);")),
    ("", built("Jobs/Named", f"$this->timeout = 955; {TO_LONG}")),
    ("", built("Jobs/ByEnum", "$this->timeout = 600; $this->onQueue(Lanes::Long->value);")),
    ("", built("Jobs/Inline", "$this->timeout = 2000; $this->onConnection('sync');")),
    ("job-queue", built("Jobs/WrongQueue", "$this->timeout = 600; $this->onQueue('default');")),
    ("job-routing", built("Jobs/Maybe", f"$this->timeout = 600; if ($big) {{ {TO_LONG} }}")),
    ("job-routing", built("Jobs/Picks", "$this->timeout = 600; $this->onConnection('database')->onQueue($big);")),
    ("job-timeout-unreadable", built("Jobs/Computed", "$this->timeout = $big ? 2000 : 30;")),
    ("job-timeout-unreadable", job("Jobs/Promoted", "function __construct(public int $timeout = 30) {}")),
    ("", job("Jobs/Destructs", "public $timeout = 30; function __destruct() { exit; }")),
    ("job-broken", job("Jobs/Misspelt", "public $timeout = ;")),
    ("job-timeout-unreadable", job("Jobs/Fatal", "function a() {} function a() {}")),
    ("job-timeout-unreadable", php("Jobs/Exits", f"{LISTENER} {{}} exit('{SECRET}');")),
    ("", php("Jobs/Script", "exit;")),
    ("", php("Support/NeedsDevPackage", f"class NAME extends \\Missing\\Thing {{ {TOO_LONG} }}")),
]
CLASS_APP = Case(
    app={"workers": [{}, LONG]},
    files=SUPPORT | {path: text for _, files in CLASSES for path, text in files.items()},
    on=BOTH,
)


def lay_out(server, cases):
    """Copy the deployed apps for each case, and return the apps' variables."""
    archive, script, apps = io.BytesIO(), [], []
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, case in cases.items():
            user = "horizon" if case.horizon else "plain"
            settings = "".join(f"config(['{key}' => {value}]);" for key, value in case.config.items())
            files = {f"releases/1/{path}": text for path, text in case.files.items()}
            files["releases/1/config/zz.php"] = f"<?php {settings} return [];"
            files["shared/.env"] = release.dotenv(name, case.env, case.horizon)
            for path, text in files.items():
                member = tarfile.TarInfo(f"{name}/{path}")
                member.size = len(text.encode())
                tar.addfile(member, io.BytesIO(text.encode()))
            script.append(f"mkdir /srv/{name}; cd /srv/{name}; ln -s releases/1 current")
            script.append(f"cp -al ../{user}/releases .; cp -a ../{user}/shared .")
            app = {"name": name, "path": f"/srv/{name}/current", "user": user}
            app |= {"horizon": True} if case.horizon else {"workers": [case.worker or {}]}
            apps.append(app | case.app | {"ignore": ["memory-host", *case.app.get("ignore", [])]})
    script.append("tar -xC /srv")
    script += [f"cd /srv/{app['name']}/releases/1; user={app['user']}; {cases[app['name']].shell}" for app in apps]
    server.sh("\n".join(script), stdin=archive.getvalue())
    return apps


def findings_in(output):
    """The app, the text and the rule of each. A paragraph lists the findings of one rule, and then what they share."""
    for label, body, rule in PARAGRAPH.findall(output):
        shared = "".join(re.findall(rf"\n {{1,{len(label) - 1}}}\S.*", body))
        for app, text in re.findall(rf"(?:\A|\n {{{len(label)}}})(\w+)(.*(?:\n {{{len(label) + 2}}}.*)?)", body):
            yield app, text + shared, rule


class Validation:
    """One run over the cases that suit a server, with the findings by app."""

    def __init__(self, server, version):
        self.server, self.laravel = server, server.image.laravel
        cases = {"classes": CLASS_APP} | CASES
        self.cases = {
            name: case
            for name, case in cases.items()
            if version in case.on and case.since <= self.laravel < case.before
        }
        server.deploy("plain")
        server.deploy("horizon", horizon=True)
        server.sh(PREPARE)
        self.apps = {app["name"]: app for app in lay_out(server, self.cases)}
        self.result = self.validate(self.apps, {}, "-vvv")
        self.findings = defaultdict(dict)
        for app, text, rule in findings_in(self.result.output):
            self.findings[app][text] = rule
        assert "Refused" in self.result.output, self.result.output[-3000:]

    def validate(self, names, variables, *arguments):
        apps = {"queue_workers_apps": [self.apps[name] for name in names]}
        return self.server.play("stoker.laravel.validate", apps | variables, *arguments)


@pytest.fixture(scope="module")
def on13(server):
    return Validation(server, 13)


@pytest.fixture(scope="module")
def on8():
    with Server.start("bookworm", systemd=False) as server:
        yield Validation(server, 8)


@pytest.fixture
def run(request, version):
    return request.getfixturevalue(f"on{version}")


@pytest.mark.parametrize(("name", "version"), [(name, version) for name, case in CASES.items() for version in case.on])
def test_case(run, name):
    if name not in run.cases:
        pytest.skip(f"not for Laravel {run.laravel}")
    findings = run.findings[name]
    assert set(findings.values()) == set(CASES[name].ids.split()), findings
    assert CASES[name].says in "".join(findings)


@pytest.mark.parametrize("version", BOTH)
def test_job_classes(run):
    expected = {}
    for rule, (path,) in CLASSES:
        rule = rule if isinstance(rule, str) else rule[run.laravel < 13]
        expected[path.removesuffix(".php").replace("app/", "App/").replace("/", "\\")] = rule
    if 8 < run.laravel < 13:
        expected["App\\Sales\\Tell"] = ""  # Only Laravel 8 does not tell its listeners.
    found = {text.split()[1]: rule for text, rule in run.findings["classes"].items()}
    assert found == {name: rule for name, rule in expected.items() if rule}


@pytest.mark.parametrize("version", BOTH)
def test_each_kind_of_waiting_job_names_its_class(run):
    named = re.findall(r": 1 waiting job needs the class App.(\w+)", "".join(run.findings["classes_gone"]))
    assert sorted(named) == sorted(KINDS)


@pytest.mark.parametrize("version", BOTH)
def test_no_credential_is_printed_even_with_vvv(run):
    assert "ESTABLISH SSH CONNECTION" in run.result.output
    assert SECRET not in run.result.output
    assert release.APP_KEY not in run.result.output


@pytest.mark.parametrize("version", BOTH)
def test_nothing_is_written_and_no_php_is_left(run):
    assert run.server.sh(
        "find /srv -name '*.log' ! -user root -o -name '*.log' ! -empty; ls /etc/supervisor/conf.d"
    ).stdout.split() == ["own.conf"]
    assert run.server.sh("pgrep php", check=False).stdout == ""


def test_success_prints_each_chain_and_its_sources(on13):
    result = on13.validate(["two_pollers_apart", "horizon_two"], {"queue_workers_strict": True}, "-v").ok()
    lines = [line.strip() for line in result.output.splitlines()]
    start = lines.index("two_pollers_apart-long: 600 < 900 < 960 < 990")
    assert lines[start + 1 : start + 5] == [
        "longest_job 600 s (declared)",
        "timeout 900 s (worker setting)",
        "retry_after 960 s (connection 'database-long', read from the app)",
        "stopwaitsecs 990 s (retry_after + 30)",
    ]
    assert "two_pollers_apart-worker: 60 < 90 < 120" in lines
    assert "horizon_two-horizon (supervisor-1): 60 < 90 < 990" in lines
    assert "horizon_two-horizon (long): 900 < 960 < 990" in lines


def test_the_apps_schedule_is_read_though_its_queue_hangs(on13):
    variables = {"queue_workers_apps": [on13.apps["redis_hangs"]]}
    output = on13.server.play("site.yml", variables, "--check", "--diff").ok().output
    assert re.findall(r"^\+.*(queue:prune-\w+)", output, re.MULTILINE) == ["queue:prune-batches"]


def test_a_release_is_judged_before_it_is_live(on13):
    tight = {"config/zz.php": f"<?php config(['{DATABASE_RETRY}' => 60]); return [];"}
    on13.server.dispatch("stock", 2, job="Before")
    path = on13.server.deploy("stock", files=tight, activate=False)
    refused = on13.validate(["stock"], {"queue_workers_release": path})
    assert refused.rc
    assert [rule for *_, rule in findings_in(refused.output)] == ["timeout-retry-after", "job-class-dropped"]
    assert "error: stock: 2 waiting jobs need the class App\\Jobs\\Before" in refused.output
    on13.server.activate("stock", path)
    on13.validate(["stock"], {"queue_workers_release": "/srv/stock/releases/1"}).ok()


# A stand-in for mongodb/laravel-mongodb: a DatabaseQueue on a connection with no SQL, and no `table` in its config.
MONGODB_STAND_IN = r"""
config(['queue.connections.mongodb' => ['driver' => 'mongodb', 'collection' => 'jobs', 'queue' => 'default']]);
app('queue')->extend('mongodb', fn () => new class implements \Illuminate\Queue\Connectors\ConnectorInterface {
    function connect(array $config) {
        return new class(new \Illuminate\Database\Connection(null), 'jobs') extends \Illuminate\Queue\DatabaseQueue {
            function size($queue = null) { return 7; }
            function pop($queue = null) {}
        };
    }
});
"""


def test_a_driver_that_extends_the_database_queue_is_asked_only_its_size(on13, tmp_path):
    """It provisions the server, so it comes last."""
    server, report = on13.server, tmp_path / "report.json"
    server.sh("rm /etc/supervisor/conf.d/own.conf")
    server.deploy("mongo", env={"QUEUE_CONNECTION": "mongodb"}, files=provider(MONGODB_STAND_IN))
    app = {"name": "mongo", "path": "/srv/mongo/current", "workers": [{"retry_after": 90, "processes": 1}]}
    variables = {"queue_workers_apps": [app], "queue_status_report": str(report)}
    server.play("site.yml", variables).ok()
    server.play("stoker.laravel.status", variables).ok()
    [found] = json.loads(report.read_text())["hosts"]["server"]["apps"]
    assert [queue["size"] for queue in found["queues"]] == [7]
