"""How long a job waits on an idle queue, and what idle apps cost."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.cases import PLAIN
from benchmarks.promise import Table
from harness import Server, stores, wait_for
from harness.apps import BOOT
from harness.pickup import AFTER_COMMIT, lookouts
from harness.release import real_horizon

JOBS = 40
APPS = 12
PEERS = ("ours", "plain", "horizon")
TARGETS = {"redis": {"plain": 20, "horizon": 10}, "database": {"plain": 5}}
# One at a time, each at a chance moment of a worker's sleep. Prints when each push began.
PUSHES = """mt_srand(1);
for ($job = 0; $job < {jobs}; $job++) {{
    usleep(mt_rand(500000, 3500000));
    $began = microtime(true);
    app('queue')->push(new App\\Jobs\\LedgerJob("job$job"));
    echo "job$job $began\\n";
}}"""
# Root in a container may not read another user's smaps.
PSS = """for user in $(ps -eo user:32= | sort -u); do
    pids=$(ps -u $user -o pid=,args= | grep -E '{0}' | awk '{{print "/proc/" $1 "/smaps_rollup"}}')
    [ -z "$pids" ] || runuser -u $user -- cat $pids 2> /dev/null
done | awk '/^Pss:/ {{sum += $2}} END {{print sum + 0}}'"""
OF_APPS, OF_HOST = "[a]rtisan|[a]t_zero|[s]leep inf", "[s]upervisord|[p]ython3 -BEs"


def pickup() -> Table:
    """All peers run at once on one server, with two workers each or Horizon's defaults, and after_commit on."""
    peers = [peer for peer in PEERS if peer != "horizon" or real_horizon()]
    names = [f"{peer}-{driver}" for driver in TARGETS for peer in peers if peer in ("ours", *TARGETS[driver])]
    with Server.start() as server:
        for name in names:
            peer, driver = name.split("-")
            server.deploy(name, {"QUEUE_CONNECTION": driver}, AFTER_COMMIT, horizon=peer == "horizon")
        plain = {"workers": [{"name": "worker", "queue": "default", "processes": 2, "timeout": 60}]}
        server.play(PLAIN, _apps([name for name in names if "plain" in name], **plain)).ok()
        ours = [{**_app(name), "horizon": "horizon" in name} for name in names if "plain" not in name]
        server.play("site.yml", {"queue_workers_apps": ours}).ok()
        time.sleep(10)
        with ThreadPoolExecutor(len(names)) as pool:
            means = dict(zip(names, pool.map(lambda name: statistics.mean(_waits(server, name)), names), strict=True))
    rows: Table = [("Mean wait on an idle queue", "Ours", "Peer", "Ratio", "Target")]
    for driver, targets in TARGETS.items():
        for peer in (peer for peer in targets if peer in peers):
            own, other = means[f"ours-{driver}"], means[f"{peer}-{driver}"]
            figures = (f"{1000 * own:.0f} ms", f"{1000 * other:.0f} ms", f"1/{other / own:.1f}", f"1/{targets[peer]}")
            rows.append((f"{driver}, beside {'Horizon' if peer == 'horizon' else 'plain workers'}", *figures))
    return rows


def idle_queries() -> Table:
    """By MariaDB's own count. It also holds the cache."""
    rows: Table = [("Idle workers on the database driver", "Queries a second", "Target")]
    count = "mariadb -Ne \"show global status like 'Com_select'\" | cut -f2"
    with Server.start() as server:
        server.deploy("shop", stores.install(server, "mariadb", "shop").env)
        for programs, processes in ((1, 1), (1, 20), (4, 5)):
            workers = [{"name": f"w{n}", "queue": f"q{n}", "processes": processes} for n in range(programs)]
            server.play("site.yml", _apps(["shop"], workers=workers)).ok()
            time.sleep(15)
            before = int(server.sh(count).stdout)
            time.sleep(36)
            rows.append((f"{programs} x {processes}", f"{(int(server.sh(count).stdout) - before) / 36:.1f}", "5"))
    return rows


def zero() -> Table:
    """Twelve idle apps, half on Redis and half on SQLite."""
    names, sizes = [f"app{number}" for number in range(APPS)], {}
    with Server.start() as server:
        for number, name in enumerate(names):
            server.deploy(name, {"QUEUE_CONNECTION": ("redis", "database")[number % 2]})
        for to_zero in (False, True):
            server.play("site.yml", _apps(names, scale_to_zero=to_zero)).ok()
            for name in names * to_zero:
                wait_for(lambda name=name: lookouts(server, name), 180)
            time.sleep(25)  # until the spares have left
            sizes[to_zero] = [int(server.sh(PSS.format(each)).stdout) / 1024 for each in (OF_APPS, OF_HOST)]
        waits = [wait for name in names for wait in _waits(server, name, jobs=1)]
    (apps, host), (apps_at_zero, host_at_zero) = sizes.values()
    memory = {"the apps' processes": (apps, apps_at_zero)}
    memory["with Supervisor and the watchdog"] = (apps + host, apps_at_zero + host_at_zero)
    return [
        (f"{APPS} idle apps (PSS)", "Default", "At zero", "Ratio", "Target"),
        *(
            (label, f"{old:.0f} MB", f"{new:.0f} MB", f"1/{old / new:.1f}", "1/5")
            for label, (old, new) in memory.items()
        ),
        (
            "first job's wait, mean / longest",
            "",
            f"{statistics.mean(waits):.2f} s / {max(waits):.2f} s",
            "",
            "1 s + boot",
        ),
    ]


def _app(name: str) -> dict[str, object]:
    return {"name": name, "path": f"/srv/{name}/current", "scheduler": False}


def _apps(names: list[str], **settings: object) -> dict[str, object]:
    return {"queue_workers_apps": [_app(name) | settings for name in names]}


def _waits(server: Server, app: str, jobs: int = JOBS) -> list[float]:
    script = f"{BOOT} {PUSHES.format(jobs=jobs)}".encode()
    lines = server.sh(f"cd /srv/{app}/current; php", user=app, stdin=script).stdout.splitlines()
    pushed = {job: float(when) for job, when in map(str.split, lines)}
    return [each.time - pushed[each.id] for each in server.wait_for_jobs(app, pushed) if each.event == "start"]
