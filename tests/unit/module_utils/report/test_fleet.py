"""The table of `status`."""

import pytest

from plugins.module_utils.inspect.assess import assess
from plugins.module_utils.report import fleet
from plugins.module_utils.report.table import duration


def test_the_fleets_table(resolved, seen):
    shop = resolved(max_queue_size=100)
    well = {"healthy": True, "reachable": True, "error": None, "findings": [], "apps": [assess(seen(shop), shop)]}
    hosts = {"web1": well, "web2": fleet.unchecked("No\x1broute", reachable=False)}
    assert fleet.lines(hosts) == [
        "HOST  PROCESS         STATE        UPTIME  MEMORY  RELEASE  NOTES",
        "web1  shop-worker_00  RUNNING      1h 1m   40 MB   2",
        "web2  -               UNREACHABLE  -       -       -",
        "",
        "HOST  APP   QUEUE           SIZE   OLDEST  FAILED  NOTES",
        "web1  shop  redis:default   4/100  1m 10s  2",
        "web1  shop  (other queues)  -      -       1",
        "",
        "error: web2: No route",
        "",
        "Healthy hosts: 1 of 2.",
    ]


@pytest.mark.parametrize(("seconds", "text"), [(None, None), (0, "0s"), (60, "1m 0s"), (90061, "1d 1h")])
def test_duration(seconds, text):
    assert duration(seconds) == text
