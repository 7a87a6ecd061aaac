"""What the tests of instant pickup and of scale to zero share."""

import contextlib
import json

from harness.apps import RECORDS
from harness.paths import HOST
from harness.server import Server

QUEUES = (HOST / "app/config/queue.php").read_text()
AFTER_COMMIT = {"config/queue.php": QUEUES.replace("'after_commit' => false", "'after_commit' => true")}


def records(server: Server, app: str, program: str) -> dict[int, dict]:
    """Of a program's live workers and its lookout, by process id."""
    script = f'cd {RECORDS}/{app}; for pid in [0-9]*; do [ ! -d /proc/$pid ] || echo "$pid $(head -c 2048 $pid)"; done'
    found = {}
    for line in server.sh(script, check=False).stdout.splitlines():
        pid, _, text = line.partition(" ")
        with contextlib.suppress(ValueError):  # it was being written
            found[int(pid)] = json.loads(text)
    return {pid: each for pid, each in found.items() if each["process"].startswith(f"{app}-{program}_")}


def lookouts(server: Server, app: str) -> set[int]:
    return set(map(int, server.sh(f"pgrep -u {app} -f '[a]t_zero.php'", check=False).stdout.split()))
