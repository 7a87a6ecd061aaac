"""The command on a server: `status` against `supervisorctl status`, and `restart` against the playbook."""

import statistics
import time

from benchmarks.cases import deploy, inventory
from benchmarks.measure import settle
from benchmarks.promise import Table
from harness import Server

RUNS = 11
STATUS = "queue-workers status"


def command(programs: int) -> Table:
    variables = inventory(programs, apps=1)
    with Server.start() as server:
        deploy(server, 1)
        server.play("site.yml", variables).ok()
        settle(server)
        first = _seconds(server, STATUS)
        time.sleep(25)  # that report runs out, so those which are timed are the monitor's
        lines = [("supervisorctl status", "root"), (STATUS, "root"), (STATUS, "app0")]
        runs = [[_seconds(server, *line) for line in lines] for _ in range(RUNS)]
        plain, as_root, as_user = map(statistics.median, zip(*runs, strict=True))
        fresh = _seconds(server, f"{STATUS} --fresh")
        restarts = [_restarts(server, variables) for _ in range(3 if programs < 100 else 1)]
        own, playbook = map(statistics.median, zip(*restarts, strict=True))
    header = ("Programs", "`supervisorctl status`", "`status` as root", "as the app's user", "the first", "`--fresh`")
    times = (plain, as_root, as_user, first, fresh, own, playbook)
    return [(*header, "`restart`", "The playbook"), (str(programs), *(f"{each:.3f} s" for each in times))]


def _seconds(server: Server, line: str, user: str = "root") -> float:
    return float(server.sh(f"TIMEFORMAT=%R; time {line} >/dev/null 2>&1", user=user).stderr)


def _restarts(server: Server, variables: dict[str, object]) -> tuple[float, float]:
    own = _seconds(server, "queue-workers restart app0", "app0")
    settle(server)
    playbook = server.play("stoker.laravel.restart", variables).ok().seconds
    settle(server)
    return own, playbook
