"""The soak's steps for instant pickup and for scale to zero."""

import time
from random import Random

from harness.apps import BOOT, RECORDS
from harness.pickup import lookouts
from harness.soak_probe import APP
from harness.soak_site import Fault, Site, passed
from harness.soak_steps import ORDINARY, step

NAPPER = "napper"  # a second app, which stays through the later steps and has no jobs but these
IDLE_MINUTE = 60

ORDINARY.add("wake-from-zero")


@step(2)
def lose_the_lead(site: Site, random: Random) -> None:
    """What idle workers share is deleted under them."""
    site.sh(f"rm -f {RECORDS}/{APP}/*.{random.choice(('lead', 'bell', 'look', '{lead,bell,look}'))}")
    site.recover(at_work_since=site.look().time)


@step(2)
def wake_from_zero(site: Site, random: Random) -> None:
    """Whatever it has been through, the second app comes to zero, and then runs each job once."""
    server = site.server
    if not server.exists(f"/srv/{NAPPER}"):
        server.deploy(NAPPER, env=site.store.env)
        app = {"name": NAPPER, "path": f"/srv/{NAPPER}/current", "scheduler": False, "scale_to_zero": True}
        variables = {"queue_workers_apps": [{**app, "workers": [{"queue": NAPPER}]}]}
        passed(server.start_play("stoker.laravel.site", variables))
    since = time.monotonic()
    site.wait_until(lambda _: "" if lookouts(server, NAPPER) or time.monotonic() - since > IDLE_MINUTE else "not idle")
    site.wait_until(lambda _: "" if lookouts(server, NAPPER) else f"{NAPPER} has not scaled to zero")
    if random.random() < 0.3:
        site.sh(f"kill -KILL {' '.join(map(str, lookouts(server, NAPPER)))}")
    jobs = [f"{random.getrandbits(32):x}" for _ in range(random.randint(1, 5))]
    delay = random.choice((0, 2))
    pushes = "".join(
        f"app('queue')->later({delay}, new App\\Jobs\\LedgerJob('{job}'), '', '{NAPPER}');" for job in jobs
    )
    server.sh(f"cd /srv/{NAPPER}/current; php", user=NAPPER, stdin=f"{BOOT} {pushes}".encode())
    site.wait_until(lambda _: "" if set(jobs) <= set(server.ledger(NAPPER).ids("end")) else "a job at zero has not run")
    ledger = server.ledger(NAPPER)
    if wrong := [job for job in ledger.ids("start") if ledger.events(job) != ["start", "end"]]:
        raise Fault(f"{NAPPER} has not run exactly once: {wrong}")
    site.figures["jobs that woke a program at zero"] += len(jobs)
