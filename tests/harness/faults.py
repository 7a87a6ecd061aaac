"""The fault run: mixed jobs on both drivers, through every disruption that the collection promises to survive."""

import random
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from harness.ledger import WORK
from harness.server import Server
from harness.waiting import wait_for

APP = "shop"
DRIVERS = ("database", "redis")
RETRY_AFTER = 30  # short, so that a job which stayed reserved runs again while the ledger is still watched
ENV = {"DB_QUEUE_RETRY_AFTER": RETRY_AFTER, "REDIS_QUEUE_RETRY_AFTER": RETRY_AFTER}
PROCESSES = len(WORK) + 2  # one for each kind of slow job, one for the job with a child, and one for the quick jobs


def variables(processes: int = PROCESSES, tries: int = 3) -> dict[str, object]:
    """One program for each driver."""
    common = {"processes": processes, "tries": tries, "timeout": RETRY_AFTER - 5, "sleep": 0.2}
    workers = [{"name": driver, "connection": driver, **common} for driver in DRIVERS]
    return {"queue_workers_apps": [{"name": APP, "path": f"/srv/{APP}/current", "workers": workers}]}


@dataclass(frozen=True)
class Tally:
    """What became of one driver's jobs."""

    jobs: int
    lost: int
    cut_short: int
    repeated: int
    interrupted: int = 0

    @property
    def harmed(self) -> bool:
        return bool(self.lost or self.cut_short or self.repeated or self.interrupted)


class FaultRun:
    """Each disruption begins while both drivers are in a slow job of every kind, and `batch` quick ones come in."""

    def __init__(
        self, server: Server, batch: int, slow: float, env: Mapping[str, object] = ENV, processes: int = PROCESSES
    ) -> None:
        self.server, self.batch, self.slow = server, batch, slow
        self.jobs: dict[str, list[str]] = {driver: [] for driver in DRIVERS}
        self.random = random.Random(1)
        server.deploy(APP, env=env)
        server.play("site.yml", variables(processes)).ok()

    def disruptions(self) -> dict[str, Callable[[], object]]:
        server = self.server
        return {
            "config change": lambda: server.play("site.yml", variables(tries=4)).ok(),
            "scale up": lambda: server.play("site.yml", variables(processes=PROCESSES + 2)).ok(),
            "deploy": lambda: (server.deploy(APP), server.play("stoker.laravel.restart", variables()).ok()),
            "interrupted scale down": self._interrupted,
            "Supervisor restart": lambda: server.sh("systemctl restart supervisor"),
            "package upgrade": lambda: server.sh("apt-get install -y --reinstall supervisor"),
            "reboot": server.reboot,
        }

    def _interrupted(self) -> None:
        run = self.server.start_play("site.yml", variables())
        wait_for(lambda: self.server.exists(f"/var/lib/queue-workers/apps/{APP}.unfinished"), 60)
        run.kill()
        self.server.kill_runs()
        self.server.play("site.yml", variables()).ok()

    def load(self) -> None:
        """Queue the jobs of one disruption, and return when the slow ones run."""
        slow = []
        for driver, jobs in self.jobs.items():
            mine = self.server.dispatch(APP, len(WORK), seconds=self.slow, work=WORK, connection=driver)
            mine += self.server.dispatch(APP, child=self.slow * self.random.uniform(0.5, 1), connection=driver)
            jobs += mine
            slow += mine
        self.server.wait_for_jobs(APP, slow, "start", timeout=120)
        for driver, jobs in self.jobs.items():
            for seconds in (0.15, 0):
                jobs += self.server.dispatch(APP, self.batch // 2, seconds=seconds, work=WORK, connection=driver)

    def run(self, rounds: int = 1) -> dict[str, Tally]:
        for _ in range(rounds):
            for disrupt in self.disruptions().values():
                self.load()
                disrupt()
        return self.tally()

    def tally(self) -> dict[str, Tally]:
        """Count once no job is waiting or reserved: nothing can then run again."""
        wait_for(self._empty, 120 + RETRY_AFTER, "empty queues")
        ledger = self.server.ledger(APP)
        starts, ends = Counter(ledger.ids("start")), Counter(ledger.ids("end"))
        interrupted = set(ledger.ids("interrupted"))
        return {
            driver: Tally(
                jobs=len(jobs),
                lost=sum(not ends[job] for job in jobs),
                cut_short=sum(starts[job] > ends[job] for job in jobs),
                repeated=sum(starts[job] > 1 for job in jobs),
                interrupted=len(interrupted.intersection(jobs)),
            )
            for driver, jobs in self.jobs.items()
        }

    def _empty(self) -> bool:
        self.server.write("/tmp/sizes.php", SIZES)
        return self.server.sh(f"cd /srv/{APP}/current; php /tmp/sizes.php", user=APP, check=False).stdout == "0 0"


SIZES = """<?php
require 'vendor/autoload.php';
(require 'bootstrap/app.php')->make(Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();
echo app('queue')->connection('database')->size(), ' ', app('queue')->connection('redis')->size();
"""
