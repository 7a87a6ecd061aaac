"""The soak's steps that use the command on the server, as the app's user."""

from random import Random

from harness.soak_probe import APP
from harness.soak_site import QUEUES, Fault, Site
from harness.soak_steps import ORDINARY, Skipped, step

ORDINARY.add("deploy-by-command")
COMMAND = f"runuser -u {APP} -- queue-workers"


@step(3)
def deploy_by_command(site: Site, _: Random) -> None:
    site.deploy()
    site.sh(f"{COMMAND} validate {APP} {site.release}; {COMMAND} restart {APP}")
    site.confirm("queue-workers restart exited 0")


@step(2)
def pause_by_command(site: Site, random: Random) -> None:
    """The report that `status` has kept from before the pause must not be the one that it gives after."""
    if site.stopped:  # one program always runs
        raise Skipped
    queue = random.choice(QUEUES)
    site.sh(f"{COMMAND} status || true; {COMMAND} pause {APP}-{queue}")
    if workers := site.look().of(queue):
        raise Fault(f"queue-workers pause exited 0, but {len(workers)} workers of {queue} run")
    if "paused" not in (report := site.sh(f"{COMMAND} status || true")):
        raise Fault(f"queue-workers status does not show the pause:\n{report}")
    site.sh(f"{COMMAND} resume {APP}-{queue}")
    site.confirm("queue-workers resume exited 0")
