"""The time from the freeze of a store that 20 apps share to the alert."""

import os
import time

from benchmarks.promise import Table
from harness import Server, wait_for
from harness.receiver import Receiver

APPS = [f"app{number}" for number in range(20)]


def frozen_store() -> Table:
    with Server.start() as server:
        for name in APPS:
            server.deploy(name, {"QUEUE_CONNECTION": "redis", "REDIS_PREFIX": f"{name}:"})
        receiver = Receiver(server).start()
        apps = [{"name": name, "path": f"/srv/{name}/current", "workers": [{"processes": 1}]} for name in APPS]
        urls = {f"queue_workers_{kind}_url": receiver.url(kind) for kind in ("alert", "heartbeat")}
        server.play("site.yml", {"queue_workers_apps": apps, **urls}).ok()
        wait_for(lambda: receiver.requests("heartbeat"), 300, "a round that finds every app well")
        server.sh(f"systemctl kill --signal=STOP {server.store}")
        began = time.monotonic()
        wait_for(lambda: receiver.texts("alert"), 400, "the alert")
        seconds, load = time.monotonic() - began, os.getloadavg()[0]
        heading = receiver.texts("alert")[0].strip("`\n").partition("\n")[0]
    return [
        ("Apps", "To the alert", "Load", "Its heading"),
        (str(len(APPS)), f"{seconds:.0f} s", f"{load:.1f}", heading),
    ]
