"""What the job history costs at 1,000 jobs a second, and how quick a full one is to search."""

import statistics
import time

from benchmarks.cases import PING
from benchmarks.promise import Table
from harness import Server

SIZES = ("100MB", "1GB")
SECONDS = 30
# A stand-in for the guards of a host with more cores: it appends their lines, one in a hundred of them a failure.
WRITER = """
import json, os, sys, time, uuid
rate, seconds = map(int, sys.argv[1:])
spool, number, began = "/run/queue-workers-records/shop/attempts", 0, time.time()
line = {"queue": "redis:default", "attempt": 1, "given_up": False, "wait": 0.4, "seconds": 0.02, "memory": 1 << 25}
line |= {"timeout": 60, "own_timeout": False, "process": "shop-worker_00", "release": "/srv/shop/releases/1"}
for tenth in range(10 * seconds):
    with open(spool, "a") as file:
        for number in range(number + 1, number + 1 + rate // 10):
            own = {"time": time.time(), "job": f"App\\\\Jobs\\\\Job{number % 97}", "uuid": str(uuid.uuid4())}
            cause = {"outcome": "failed", "exception": "RuntimeException", "message": f"Order {number} is unknown."}
            file.write("\\n" + json.dumps(line | own | ({"outcome": "succeeded"} if number % 100 else cause)))
    time.sleep(max(0, began + (tenth + 1) / 10 - time.time()))
"""
# Copies the attempts until the file is past its size. The historian then trims it.
FILL = """
import os, sqlite3, sys
path = "/var/lib/queue-workers/history/shop.sqlite"
database = sqlite3.connect(path, timeout=600)
while os.path.getsize(path) < int(sys.argv[1]):
    with database:
        for table, rows in (("routine", 29700), ("trouble", 300)):
            database.execute(f"insert into {table} select * from {table} limit {rows}")
"""
SEARCHES = {
    "`status`": ("status", {"queue_status_fail": False}),
    "`jobs`": ("jobs", {}),
    "by class": ("jobs", {"queue_jobs_class": "Job7"}),
    "by uuid": ("jobs", {"queue_jobs_uuid": "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"}),
}
UNIT = "systemctl show --value queue-workers-watchdog -p"


def history() -> Table:
    rows = [
        ("A full history of", "Of a core", "Watchdog", "With its historian", *(f"{each} / ping" for each in SEARCHES))
    ]
    with Server.start() as server:
        server.deploy("shop")
        for size, most in zip(SIZES, (100 << 20, 1 << 30), strict=True):
            app = {"name": "shop", "path": "/srv/shop/current", "history_max_size": size, "workers": {"processes": 1}}
            server.play("site.yml", variables := {"queue_workers_apps": [app]}).ok()
            _write(server, 10_000, 3)
            time.sleep(5)
            server.sh(f"python3 - {most * 19 // 20}", stdin=FILL.encode())
            _write(server, 1000, 5)
            rows.append((size, *_cost(server), *(_over_ping(server, *each, variables) for each in SEARCHES.values())))
    return rows


def _write(server: Server, rate: int, seconds: int) -> None:
    server.sh(f"python3 - {rate} {seconds}", user="shop", stdin=WRITER.encode())


def _cost(server: Server) -> tuple[str, ...]:
    """The processor's time of the watchdog's whole unit, its own resident memory, and the unit's PSS."""
    before = int(server.sh(f"{UNIT} CPUUsageNSec").stdout)
    _write(server, 1000, SECONDS)
    used = int(server.sh(f"{UNIT} CPUUsageNSec").stdout) - before
    main = server.sh(f"{UNIT} MainPID").stdout.strip()
    resident = int(server.sh(f"ps -o rss= -p {main}").stdout)
    shares = server.sh(f"for pid in {main} $(pgrep -P {main}); do grep ^Pss: /proc/$pid/smaps_rollup; done").stdout
    together = sum(int(line.split()[1]) for line in shares.splitlines())
    return f"{used / SECONDS / 1e7:.1f}%", f"{resident >> 10} MB", f"{together >> 10} MB"


def _over_ping(server: Server, playbook: str, own: dict[str, object], variables: dict[str, object]) -> str:
    names = (f"stoker.laravel.{playbook}", PING)
    runs = [[server.play(name, variables | own).ok().seconds for name in names] for _ in range(3)]
    seconds, ping = map(statistics.median, zip(*runs, strict=True))
    return f"{seconds / ping:.1f}x"
