"""What the guard, the watchdog and its checks cost, and `status` on large inputs."""

import statistics
import time

from benchmarks.cases import PING, deploy, inventory
from benchmarks.inspection import classes
from benchmarks.promise import Table
from harness import Server
from harness.receiver import Receiver

JOBS = 10_000
# The first and the last of a row of empty jobs note the worker's time on the processor and on the clock.
EMPTY_JOB = """<?php namespace App\\Jobs;
class Nothing implements \\Illuminate\\Contracts\\Queue\\ShouldQueue {
    public function __construct(public bool $notes) {}
    public function handle(): void {
        if (! $this->notes) return;
        $used = getrusage();
        $cpu = $used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec'];
        $cpu += ($used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec']) / 1e6;
        file_put_contents(storage_path('times'), "$cpu ".microtime(true)."\\n", FILE_APPEND);
    }
}"""
BOOT = """<?php require 'vendor/autoload.php';
(require 'bootstrap/app.php')->make(Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();"""
TO_TABLE = """DB::statement("with recursive n(i) as (select 1 union all select i + 1 from n where i < {count})
insert into jobs (queue, payload, attempts, available_at, created_at) select {queue}, '', 0, unixepoch(), 0 from n");"""
TO_REDIS = """app('redis')
->eval("for i = 1, {count} do redis.call('rpush', KEYS[1] .. {queue}, i) end", 1, 'queues:');"""
LARGE = {
    "a million jobs in a table": TO_TABLE.format(count=1_000_000, queue="'big'"),
    "1,000 queues in a table": TO_TABLE.format(count=1000, queue="'q' || i"),
    "a million jobs in Redis": TO_REDIS.format(count=1_000_000, queue="'big'"),
    "1,000 queues in Redis": TO_REDIS.format(count=1000, queue="i"),
}
EMPTY = 'DB::table("jobs")->delete(); app("redis")->flushdb();'


def _php(server: Server, app: str, code: str) -> None:
    server.sh(f"cd /srv/{app}/current; php", user=app, stdin=f"{BOOT} {code}".encode())


def guard() -> Table:
    """One worker with the guard and one without take turns at the same jobs, on Redis."""
    samples: dict[bool, list[list[float]]] = {True: [], False: []}
    with Server.start() as server:
        server.deploy(
            "shop", env={"QUEUE_CONNECTION": "redis", "CACHE_STORE": "redis"}, files={"app/Jobs/Nothing.php": EMPTY_JOB}
        )
        for guarded in [True, False] * 3:
            app = {"name": "shop", "path": "/srv/shop/current", "guard": guarded, "workers": {"processes": 1}}
            server.play("site.yml", {"queue_workers_apps": [app]}).ok()
            server.sh("supervisorctl stop all; rm -f /srv/shop/shared/storage/times")
            _php(
                server, "shop", f"for ($n = 0; $n <= {JOBS}; $n++) dispatch(new App\\Jobs\\Nothing($n % {JOBS} == 0));"
            )
            read = "cd /srv/shop/shared/storage; until [ $(cat times | wc -l) = 2 ]; do sleep 1; done; cat times"
            first, last = server.sh(f"supervisorctl start all >&2; {read}").stdout.splitlines()
            samples[guarded].append(
                [(float(b) - float(a)) * 1000 / JOBS for a, b in zip(first.split(), last.split(), strict=True)]
            )
    rows = [
        (label, *(f"{statistics.median(column):.3f} ms" for column in zip(*samples[guarded], strict=True)))
        for label, guarded in (("with the guard", True), ("plain", False))
    ]
    return [("For each empty job", "Processor", "Clock"), *rows]


def _use_of_the_watchdog(server: Server, seconds: int) -> tuple[str, str]:
    """The processor's time of its whole unit, which includes the boots of its checks, and its own resident memory."""
    show = "systemctl show --value queue-workers-watchdog -p"
    time.sleep(20)  # past its start
    before = int(server.sh(f"{show} CPUUsageNSec").stdout)
    time.sleep(seconds)
    used = int(server.sh(f"{show} CPUUsageNSec").stdout) - before
    return f"{used / seconds / 1e7:.2f}%", f"{int(server.sh(f'ps -o rss= -p $({show} MainPID)').stdout) >> 10} MB"


def watchdog() -> Table:
    with Server.start() as server:
        server.deploy("shop")
        app = {"name": "shop", "path": "/srv/shop/current", "workers": {"processes": 300, "connection": "redis"}}
        server.play("site.yml", {"queue_workers_apps": [app]}).ok()
        return [("Watchdog", "Of a core", "Memory"), ("300 idle workers", *_use_of_the_watchdog(server, 60))]


def checks() -> Table:
    with Server.start() as server:
        deploy(server, 20)
        receiver = Receiver(server).start()
        server.play("site.yml", {**inventory(20, 20), "queue_workers_alert_url": receiver.url("alerts")}).ok()
        return [("Watchdog", "Of a core", "Memory"), ("20 apps with alerts", *_use_of_the_watchdog(server, 600))]


def large_status() -> Table:
    """Thirty programs. Each run of `status` is followed by a ping."""
    variables = {**inventory(30, 1), "queue_status_fail": False}
    variables["queue_workers_apps"][0]["follow_deploys"] = False  # classes are added under the running app
    with Server.start() as server:
        deploy(server, 1)
        server.play("site.yml", variables).ok()

        def row(label: str) -> tuple[str, ...]:
            runs = [
                [server.play(name, variables).ok().seconds for name in ("stoker.laravel.status", PING)]
                for _ in range(4)
            ]
            status, ping = map(statistics.median, zip(*runs[1:], strict=True))
            return label, f"{runs[0][0]:.2f} s", f"{status:.2f} s", f"{status / ping:.1f}x"

        rows = [row("empty queues")]
        for label, fill in LARGE.items():
            _php(server, "app0", fill)
            rows.append(row(label))
            _php(server, "app0", EMPTY)
        server.sh("tar -xC /srv/app0/current/app", stdin=classes(5000, 5000))
        rows.append(row("5,000 job classes"))
    return [("`status` with", "First run", "Later runs", "Later runs / ping"), *rows]
