"""One look at the soak's server: its processes, what its store holds, and the ledger's new lines."""

import json
import re
from dataclasses import dataclass

from harness.ledger import Ledger
from harness.server import Server

APP = "shop"
STORAGE = f"/srv/{APP}/shared/storage"
LAUNCHER = "/usr/local/lib/queue-workers/launch"

# In this order: a job that has left the store, or whose worker has gone, has by then written its last line.
# The table is read twice, because only the processes that are in both readings certainly ran at the same time.
SCRIPT = f"""
date +%s.%N; echo ---
cat {STORAGE}/pending.json; echo ---
for _ in 1 2 3 4 5; do  # a worker that starts PHP again for its boot cache has no command line for a moment
    table=$(ps -eww -o pid=,ppid=,state=,etimes=,args=); grep -q '\\[php[0-9.]*]$' <<< "$table" || break
done; echo "$table"; echo ---
find /proc/[0-9]*/cwd -maxdepth 0 -printf '%h %l\\n' 2> /dev/null; echo ---
tail -c +$((offset + 1)) {STORAGE}/ledger.jsonl
"""


@dataclass(frozen=True)
class Worker:
    """A queue:work process. `supervisor` is None unless its parent is a launcher that supervisord has as a child."""

    pid: int
    parent: int
    supervisor: int | None
    queue: str
    tries: int
    release: str


@dataclass(frozen=True)
class Look:
    """`pending` are the jobs that the store held at `listed`."""

    time: float
    pids: frozenset[int]
    workers: tuple[Worker, ...]
    listed: float
    pending: frozenset[str]
    entries: Ledger
    daemons: tuple[str, ...] = ()  # the release of each

    def of(self, queue: str) -> list[Worker]:
        return [worker for worker in self.workers if worker.queue == queue]


class Probe:
    """Remembers how much of the ledger it has read."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._offset = 0
        self._forks: dict[int, float] = {}  # when each recorded its start

    def look(self) -> Look:
        # As the app's user: in a container root may not read the working folder of another user's process.
        output = self._server.sh(f"offset={self._offset}{SCRIPT}", user=APP, check=False).stdout
        time, pending, table, folders, lines = re.split(r"^---\n", output, flags=re.MULTILINE)
        self._offset += lines.rfind("\n") + 1
        entries = Ledger.parse(lines)
        rows = [line.split() for line in table.splitlines()]
        processes = {int(pid): (int(parent), words) for pid, parent, state, _, *words in rows if state != "Z"}
        born = {int(pid): float(time) - int(age) - 1 for pid, _, _, age, *_ in rows}
        cwds = {int(pid): path for pid, path in re.findall(r"^/proc/(\d+) (.+)$", folders, re.MULTILINE)}
        # A job's fork has its worker's command line, and may outlive it. After a reboot a worker may get its pid.
        forks = self._forks | {entry.pid: entry.time for entry in entries if entry.event == "child-start"}
        self._forks = {pid: started for pid, started in forks.items() if pid in born and born[pid] < started}
        workers = tuple(_workers(processes, {pid: cwd for pid, cwd in cwds.items() if pid not in self._forks}))
        store = json.loads(pending or '{"time": 0, "ids": []}')
        daemons = tuple(cwds[pid] for pid in _daemons(processes) if pid in cwds)
        return Look(
            float(time), frozenset(processes), workers, store["time"], frozenset(store["ids"]), entries, daemons
        )


def _daemons(processes: dict[int, tuple[int, list[str]]]) -> list[int]:
    """Artisan runs stty as it boots, and until its exec that child has the daemon's command line."""
    parents = {pid: parent for pid, (parent, words) in processes.items() if words[2:3] == ["soak:daemon"]}
    return [pid for pid, parent in parents.items() if parent not in parents]


def _workers(processes: dict[int, tuple[int, list[str]]], cwds: dict[int, str]) -> list[Worker]:
    def works(words: list[str]) -> bool:
        return "queue:work" in words and words[0].rpartition("/")[2].startswith("php")

    found = []
    for pid, (parent, words) in processes.items():
        grandparent, parents_words = processes.get(parent, (0, []))
        if works(words) and not works(parents_words) and pid in cwds:
            daemon = any(word.endswith("/supervisord") for word in processes.get(grandparent, (0, []))[1])
            supervisor = grandparent if daemon and LAUNCHER in parents_words else None
            options = dict(word.split("=", 1) for word in words if word.startswith("--") and "=" in word)
            found.append(Worker(pid, parent, supervisor, options["--queue"], int(options["--tries"]), cwds[pid]))
    return found
