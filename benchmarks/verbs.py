"""Each verb of the command, once, on a host with 20 apps."""

import json
import time

from benchmarks.cases import deploy, inventory
from benchmarks.promise import Table
from harness import Server

LINES = (
    *("status --fresh", "status", "status app1", "logs app1", "validate app1", "restart app1", "pause app1"),
    *("resume app1", "jobs app0", "job app0 {uuid}", "failed app0", "retry app0 all", "scale app1-worker1 3"),
    *("silence app1 --for 1h", "drain", "resume"),
)


def verbs() -> Table:
    with Server.start() as server:
        deploy(server, 20)
        variables = inventory(40, apps=20)
        variables["queue_workers_apps"][0]["workers"][0]["tries"] = 1
        server.play("site.yml", variables).ok()
        server.dispatch("app0", 2, throw=True)
        server.wait_for_jobs("app0", server.dispatch("app0", 500))
        time.sleep(5)
        uuid = json.loads(server.sh("queue-workers jobs app0 --json").stdout)["attempts"][0]["uuid"]
        rows = [("`queue-workers`", "Time")]
        for line in LINES:
            time.sleep(2)
            timed = server.sh(f"TIMEFORMAT=%R; time queue-workers {line.format(uuid=uuid)} >/dev/null 2>&1")
            rows.append((f"`{line.format(uuid='UUID')}`", f"{float(timed.stderr):.2f} s"))
    return rows
