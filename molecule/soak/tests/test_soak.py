"""The short form of the soak. `python -m harness.soak` is the long one."""

from random import Random

from harness.container import docker
from harness.soak import soak
from harness.soak_site import KINDS
from harness.soak_steps import STEPS

SLOW = ("read-only-store", "frozen-store", "forgotten-maintenance", "wake-from-zero")  # each waits for a minute


def test_every_step_once_keeps_the_promise(server):
    docker("update", "--cpu-shares=8192", server.name)  # its checks have deadlines, and other scenarios run beside it
    names = [name for name in Random(1).sample(list(STEPS), len(STEPS)) if name not in SLOW]
    figures = soak(server, "valkey", seed=1, names=names)
    assert figures["harms that were told"]
    assert figures["jobs"] > 100
    assert [kind for kind in (*KINDS, "exit", "memory") if not figures[f"ended of the kind {kind}"]] == []
    assert figures["status rightly healthy"]
    assert figures["status rightly unhealthy"]
