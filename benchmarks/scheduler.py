"""A tick and the top of the minute, beside a plain cron line for each app."""

import json
import statistics

from benchmarks.promise import Table
from harness import Server

APPS = [f"app{number}" for number in range(12)]
MINUTES = 3
SCHEDULE = """<?php $schedule->command('ledger:mark tick')->withoutOverlapping();
foreach (range(1, 9) as $day) { $schedule->command("ledger:mark day-$day")->monthlyOn($day, '01:01'); }"""
# From just before a minute: the peak of the services' PSS in MB, and their processor's seconds for the whole minute.
SAMPLER = """
import glob, json, re, sys, time
groups = [path for unit in sys.argv[1:] for path in glob.glob(f"/sys/fs/cgroup/**/{unit}.service", recursive=True)]
def read(path):
    try:
        return open(path).read()
    except OSError:
        return ""
def cpu():
    return sum(int(read(f"{group}/cpu.stat").split()[1]) for group in groups) / 1e6
time.sleep((59 - time.time()) % 60)
before, began, peak = cpu(), time.time(), 0
while time.time() < began + 14:
    pids = [pid for group in groups for pid in read(f"{group}/cgroup.procs").split()]
    shares = [re.search(r"^Pss: +(\\d+)", read(f"/proc/{pid}/smaps_rollup"), re.M) for pid in pids]
    peak = max(peak, sum(int(share[1]) for share in shares if share))
    time.sleep(0.05)
time.sleep(began + 59 - time.time())
print(json.dumps([peak >> 10, cpu() - before]))
"""


def scheduler() -> Table:
    with Server.start() as server:
        for name in APPS:
            server.deploy(name, files={"routes/schedule.php": SCHEDULE})
        server.sh("apt-get install -y cron; sed -i '/pam_systemd/d' /etc/pam.d/common-session*")
        lines = [f"* * * * * {name} cd /srv/{name}/current && php artisan schedule:run >/dev/null\n" for name in APPS]
        server.write("/etc/cron.d/plain", "".join(lines))
        server.sh("systemctl restart cron; sleep 3")
        plain = _measure(server, "cron")
        server.sh("rm /etc/cron.d/plain")
        apps = [{"name": name, "path": f"/srv/{name}/current", "scheduler": True, "workers": []} for name in APPS]
        server.play("site.yml", {"queue_workers_apps": apps}).ok()
        ours = _measure(server, "queue-workers-scheduler queue-workers-watchdog")
    header = ("Twelve apps", "CPU for each app's minute", "Memory peak", "Last task starts after")
    return [header, ("a cron line each", *plain), ("stoker.laravel", *ours)]


def _measure(server: Server, units: str) -> tuple[str, ...]:
    runs = [json.loads(server.sh(f"python3 - {units}", stdin=SAMPLER.encode()).stdout) for _ in range(MINUTES)]
    peak, seconds = map(statistics.median, zip(*runs, strict=True))
    starts = [[entry.time for entry in server.ledger(name) if entry.event == "start"][-MINUTES:] for name in APPS]
    latest = max(time % 60 for own in starts for time in own)
    return f"{1000 * seconds / len(APPS):.0f} ms", f"{peak:.0f} MB", f"{latest:.1f} s"
