"""The soak's steps that use the command on the server, as the app's user. Importing this adds them."""

from random import Random

from harness.soak_probe import APP
from harness.soak_site import QUEUES, Fault, Site
from harness.soak_steps import ORDINARY, Skipped, step

ORDINARY.add("deploy-by-command")
COMMAND = f"runuser -u {APP} -- queue-workers"


@step(3)
def deploy_by_command(site: Site, _: Random) -> None:
    site.sh(f"{COMMAND} status || true")  # so that there is a report from before the deploy
    site.deploy()
    _status(site)
    site.sh(f"{COMMAND} validate {APP} {site.release}; {COMMAND} restart {APP}")
    site.confirm("queue-workers restart exited 0")


@step(2)
def pause_by_command(site: Site, random: Random) -> None:
    if site.stopped:  # one program always runs
        raise Skipped
    queue = random.choice(QUEUES)
    site.sh(f"{COMMAND} pause {APP}-{queue}")
    site.stopped.add(queue)
    site.confirm("queue-workers pause exited 0")
    site.stopped.clear()
    site.sh(f"{COMMAND} resume {APP}-{queue}")
    site.confirm("queue-workers resume exited 0")


def _status(site: Site) -> None:
    done = site.server.sh(f"{COMMAND} status", check=False)
    if not done.rc and (wrong := site.differences(site.look())):
        raise Fault(f"queue-workers status said healthy, but {wrong}:\n{done.stdout}")
