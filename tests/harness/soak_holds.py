"""The soak's steps for what an operator puts over the settings for a while."""

from random import Random

from harness.soak_site import PATIENCE, QUEUES, Fault, Site, passed
from harness.soak_steps import ORDINARY, step

ORDINARY.add("drain")


@step(3)
def drain(site: Site, random: Random) -> None:
    """Nothing runs from its return until `resume`, whatever happens in between. What was stopped stays so."""
    passed(site.start("control", queue_control_action="drain"))
    starts = _nothing_runs(site, "control drain exited 0")
    config, tasks = site.config, site.tasks.entries()
    for what in random.sample(("reboot", "deploy", "change"), random.randint(1, 2)):
        if what == "reboot":
            site.server.reboot(timeout=PATIENCE)
        elif what == "deploy":
            site.deploy()
            passed(site.start("restart", config))
        else:
            config = site.changed(random.choice(QUEUES))
            passed(site.start("site", config))
        if _nothing_runs(site, f"a drain has met a {what}") != starts:
            raise Fault(f"a job has started since a drain, at a {what}")
    passed(site.start("status", config))
    if site.tasks.entries() != tasks:
        raise Fault("a task has started or ended since a drain")
    site.apply("control", config, queue_control_action="resume")
    site.recover()


def _nothing_runs(site: Site, claim: str) -> dict[str, float]:
    """Returns when each queue's last job started."""
    look = site.look()
    if look.workers or look.daemons:
        raise Fault(f"{claim}, but {len(look.workers)} workers and {len(look.daemons)} daemons run")
    return dict(site.jobs.last_start)
