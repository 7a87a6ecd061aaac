"""What it costs to watch apps for deploys, and how soon an idle worker follows one."""

import statistics
import time

from benchmarks.cases import deploy, inventory
from benchmarks.inspection import classes
from benchmarks.promise import Table
from harness import Server, wait_for

APPS, CLASSES, SECONDS = 20, 1000, 300
DEPLOYS = 9
NOTES_POLLS = """<?php Illuminate\\Support\\Facades\\Queue::looping(function () {
    is_file($file = base_path('polled')) || file_put_contents($file, LARAVEL_START.' '.microtime(true));
});"""


def watching() -> Table:
    """The processor's time of the watchdog's whole unit, with 20 idle apps."""
    show, shares = "systemctl show --value queue-workers-watchdog -p CPUUsageNSec", {}
    with Server.start() as server:
        deploy(server, APPS)
        for app in range(APPS):
            server.sh(f"tar -xC /srv/app{app}/current/app", stdin=classes(CLASSES, 0))
        for follows in (False, True):
            apps = [{**app, "follow_deploys": follows} for app in inventory(APPS, APPS)["queue_workers_apps"]]
            server.play("site.yml", {"queue_workers_apps": apps}).ok()
            time.sleep(40)  # past the first look at each app
            before = int(server.sh(show).stdout)
            time.sleep(SECONDS)
            shares[follows] = (int(server.sh(show).stdout) - before) / SECONDS / 1e7
    figures = (shares[False], shares[True], shares[True] - shares[False])
    return [
        ("Of a core, for", "Not following", "Following", "Added", "Target"),
        (f"{APPS} apps of {CLASSES:,} classes", *(f"{share:.2f}%" for share in figures), "0.2%"),
    ]


def following() -> Table:
    """From the link's move, with no hook."""
    samples = []
    with Server.start() as server:
        server.deploy("shop")
        app = {"name": "shop", "path": "/srv/shop/current", "workers": {"processes": 1}}
        server.play("site.yml", {"queue_workers_apps": [app]}).ok()
        for number in range(DEPLOYS):
            release = server.deploy("shop", files={"routes/console.php": NOTES_POLLS}, activate=False)
            time.sleep(5 + number / DEPLOYS)  # at each phase of the watchdog's tick
            server.activate("shop", release)
            moved = float(server.sh("stat -c %.3Z /srv/shop/current").stdout)
            times = wait_for(lambda file=f"{release}/polled": server.exists(file) and server.read(file), 120)
            samples.append([float(each) - moved for each in times.split()])
    rows = [
        (label, f"{statistics.median(column):.1f} s", f"{max(column):.1f} s")
        for label, column in zip(("its start", "its first poll"), zip(*samples, strict=True), strict=True)
    ]
    return [("From the link's move to the new worker at", "Median", "Longest"), *rows]
