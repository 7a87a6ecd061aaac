"""What a drain leaves with no host."""

import pytest

from plugins.module_utils.plan.unserved import Unserved


def host(queues, scheduler=False, store="a"):
    return {
        "scheduler": scheduler,
        "environment": "production",
        "stores": [store],
        "queues": dict.fromkeys(queues, store),
    }


@pytest.mark.parametrize(
    ("others", "left"),
    [
        ([], "redis:default, redis:mail, the schedule"),
        ([host(["redis:default"], True)], "redis:mail"),
        ([host(["redis:default"]), host(["renamed:mail"])], "the schedule"),
        ([host(["redis:default", "redis:mail"], True, "staging")], "redis:default, redis:mail, the schedule"),
        ([host(["redis:default", "redis:mail"], True)], None),
    ],
)
def test_what_is_left(others, left):
    unserved = Unserved({"shop": host(["redis:default", "redis:mail"], True)})
    for other in others:
        unserved.hear({"shop": other, "blog": host(["redis:default", "redis:mail"], True)})
    assert unserved.warnings() == ([f"the drain of shop leaves no host for: {left}."] if left else [])


def test_a_host_that_could_not_be_asked_is_named():
    assert Unserved({"shop": host([], True)}, ["web2"]).warnings()[0].endswith("could not be asked: web2.")
