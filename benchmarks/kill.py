"""The time from `kill -9` of a worker in a job to that job's next start, at the stock `retry_after` and no backoff."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.promise import Table
from harness import Entry, Server, wait_for
from harness.release import real_horizon

APP = "shop"
PATH = f"/srv/{APP}/current"
SAMPLES = 5
RETRY_AFTER = 90
PROCESSES = 2
TRIES = 3
UNTIL_TOLD = -1  # the seconds of a job that runs until its file exists
PLAIN_PROGRAM = f"""[program:{APP}]
process_name=%(program_name)s_%(process_num)02d
command=php {PATH}/artisan {{command}}
numprocs={{processes}}
user={APP}
autorestart=true
stopasgroup=true
killasgroup=true
stopwaitsecs=120
"""


@dataclass(frozen=True)
class Peer:
    ours: bool
    horizon: bool = False
    connection: str = "redis"


PEERS = {
    "Collection": Peer(ours=True),
    "Plain worker": Peer(ours=False),
    "Collection, database driver": Peer(ours=True, connection="database"),
    "Collection running Horizon": Peer(ours=True, horizon=True),
    "Horizon under plain Supervisor": Peer(ours=False, horizon=True),
}


def kill() -> Table:
    """The peers run at the same time, each on a server of its own. Horizon takes part only if it is the real one."""
    peers = {label: peer for label, peer in PEERS.items() if not peer.horizon or real_horizon()}
    with ThreadPoolExecutor(len(peers)) as pool:
        samples = dict(zip(peers, pool.map(_measure, peers.values()), strict=True))
    rows = [
        (label, *(f"{figure(seconds):.1f} s" for figure in (statistics.median, min, max)))
        for label, seconds in samples.items()
    ]
    return [(f"From a kill to the job's next start, {SAMPLES} samples", "Median", "Least", "Most"), *rows]


def _measure(peer: Peer) -> list[float]:
    with Server.start() as server:
        _provision(server, peer)
        return [_sample(server) for _ in range(SAMPLES)]


def _provision(server: Server, peer: Peer) -> None:
    env = {"QUEUE_CONNECTION": peer.connection, "CACHE_STORE": peer.connection}
    server.deploy(APP, env | {"HORIZON_TRIES": TRIES, "HORIZON_PROCESSES": PROCESSES}, horizon=peer.horizon)
    if peer.ours:
        workers = [{"processes": PROCESSES, "tries": TRIES, "backoff": 0}]
        app = {"name": APP, "path": PATH, **({"horizon": True} if peer.horizon else {"workers": workers})}
        server.play("site.yml", {"queue_workers_apps": [app]}).ok()
        return
    command, processes = ("horizon", 1) if peer.horizon else (f"queue:work --tries={TRIES} --backoff=0", PROCESSES)
    server.write(f"/etc/supervisor/conf.d/{APP}.conf", PLAIN_PROGRAM.format(command=command, processes=processes))
    server.sh("apt-get install -y supervisor; systemctl start supervisor")


def _sample(server: Server) -> float:
    """The pause lets the last victim's successor settle, and puts the kill at a chance moment of the others' sleep."""
    time.sleep(random.uniform(10, 13))
    [job] = server.dispatch(APP, seconds=UNTIL_TOLD)
    [first] = wait_for(lambda: _starts(server, job), 60, "the job's start")
    time.sleep(random.uniform(0, 3))
    killed = float(server.sh(f"date +%s.%N; kill -KILL {first.pid}").stdout)
    server.sh(f"touch {PATH}/storage/open-{job}")
    while not (again := _starts(server, job)[1:]):
        if time.time() > killed + 2 * RETRY_AFTER:
            raise TimeoutError(f"The job did not start again within {2 * RETRY_AFTER} s of the kill.")
        time.sleep(5)  # the ledger has the time, and a look costs the other peers some
    return again[0].time - killed


def _starts(server: Server, job: str) -> list[Entry]:
    return [entry for entry in server.ledger(APP) if (entry.id, entry.event) == (job, "start")]
