"""The soak's steps for deploys that call nothing. Importing this adds them."""

import json
from random import Random

from harness.soak_probe import APP
from harness.soak_site import QUEUES, Site, passed
from harness.soak_steps import ORDINARY, step

ORDINARY.update(("silent-deploy", "silent-deploy-and-change", "pruned-release"))
UNSAFE = "sed -i \"s/env('[A-Z_]*RETRY_AFTER', 90)/1/\" {}/config/queue.php"


@step(5)
def silent_deploy(site: Site, random: Random) -> None:
    """Up to three in a row, and perhaps Laravel's own hook."""
    for _ in range(random.choice([1, 1, 3])):
        site.deploy()
    if random.random() < 0.3:
        site.server.artisan(APP, "queue:restart")
    _followed(site)


@step(2)
def silent_deploy_and_change(site: Site, random: Random) -> None:
    config = site.changed(random.choice(QUEUES))
    run = site.start("site", config)
    site.deploy()
    passed(run)
    site.config = config
    _followed(site)


@step(3)
def pruned_release(site: Site, _: Random) -> None:
    """As with `keep_releases: 2`. The first release stays, as the load comes from there."""
    kept = site.release
    site.deploy()
    older = f"ls -d /srv/{APP}/releases/* | grep -vx -e '.*/1' -e {kept} -e {site.release} || true"
    site.sh(f"rm -rf $({older})")
    _followed(site)


@step(2)
def refused_release(site: Site, random: Random) -> None:
    """Its retry_after would repeat jobs. The workers that start meanwhile must be in the old release."""
    bad = f"{site.release}.refused"
    site.sh(f"cp -a {site.release} {bad}; {UNSAFE.format(bad)}")
    site.server.activate(APP, bad)
    site.wait_until(lambda _: "" if _verdict(site)["refusals"] else "the release is not refused")
    leaver = random.choice(sorted(site.look().workers, key=lambda worker: worker.pid))
    site.sh(f"kill -WINCH {leaver.parent} || true")
    site.wait_until(lambda look: f"{leaver.pid} has not left" if leaver.pid in look.pids else site.differences(look))
    site.status(broken="the release is refused")
    site.server.activate(APP, site.release)
    _followed(site)
    site.sh(f"rm -r {bad}")


def _verdict(site: Site) -> dict:
    return json.loads(site.server.read(f"/var/lib/queue-workers/watchdog/{APP}.verdict"))


def _followed(site: Site) -> None:
    def unfinished() -> str:
        verdict = _verdict(site)
        is_over = verdict["release"] == verdict["rolled_out"]["release"] == site.release and not verdict["unfinished"]
        return "" if is_over else f"the deploy is not followed: {verdict}"

    site.wait_until(lambda _: unfinished())
    site.recover()
