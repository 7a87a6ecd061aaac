"""The command's `status`."""

import pytest

from plugins.module_utils.inspect.assess import assess
from plugins.module_utils.operations.recent import with_cpu
from plugins.module_utils.report.screen import screen


@pytest.fixture
def app(resolved, seen):
    def build(programs, **state):
        shop = resolved(workers=[{"name": f"w{n}", "queue": f"q{n}"} for n in range(programs)])
        health = with_cpu(assess(seen(shop, pid=41, **state), shop), {41: 12})
        return health | {"evidence": {"workers_seconds": 3, "boot_seconds": 75}}

    return build


def test_it_has_the_age_of_its_evidence_and_each_workers_numbers(app):
    lines = [" ".join(line.split()) for line in screen([app(1)], 24)]
    assert lines[1].endswith(" 3s ago 1m 15s ago")
    assert lines[4].startswith("shop-w0_00 RUNNING 41 12% 40 MB 1h 1m ")


@pytest.mark.parametrize("rows", [24, 50])
def test_a_large_host_fits_and_shows_its_trouble(app, rows):
    large = app(100) | {"healthy": True}
    large["processes"][70]["state"], large["processes"][90]["jobs"] = "FATAL", [{"name": "Send", "seconds": 2}]
    task = {"running": False, "last_run": 60, "exit_status": 0, "seconds": 1, "next_due": 120, "outcome": "succeeded"}
    large["tasks"] = [task | {"name": f"report:{n}"} for n in range(40)]
    large["tasks"][30] |= {"outcome": "failed", "exit_status": 3}
    apps = [large, *[app(1) | {"healthy": True}] * 30, app(1, state="STOPPED") | {"name": "blog"}]
    lines = screen(apps, rows)
    assert len(lines) == rows - 1
    for wanted in ("blog  UNHEALTHY", "FATAL", "Send for 2s", "failed, exit status 3", "error: ", "RUNNING; --all"):
        assert wanted in "\n".join(lines)
    assert sum("RUNNING" in line for line in screen(apps, None)) == 129


@pytest.mark.parametrize(
    ("release", "shown"), [("/srv/x/releases/42", "42"), ("/srv/x/releases/42/api", "42/api"), ("/var/www/x", "x")]
)
def test_an_app_below_its_release_is_shown_with_that(app, release, shown):
    assert screen([app(1) | {"release": release}], 24)[1].split()[2] == shown
