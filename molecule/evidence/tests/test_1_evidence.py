"""A new worker passes on evidence. The apps go through one run together, and each is rolled back or not by itself."""

from functools import partial

import pytest

from harness.apps import together, worker
from harness.paths import HOST

NEW = {"NEW": "1"}
LOOPING = "Illuminate\\Support\\Facades\\Queue::looping"
WORKERS = {
    "slowboot": "sleep(11);",
    "slowhorizon": "sleep(11);",
    "latecrash": f"sleep(16); {LOOPING}(fn () => exit(1));",
    "twin": "",
}
SECOND_SUPERVISOR = """'production' => [
    'second' => ['connection' => 'redis', 'queue' => ['second'], 'maxProcesses' => 1, 'nice' => getenv('NEW') ? -5 : 0],
"""
LEAVING = f"<?php {LOOPING}(fn () => ($GLOBALS['began'] ??= microtime(true)) < microtime(true) - 1.5 ? exit(0) : null);"


@pytest.fixture(scope="module")
def change(apps):
    horizon = (HOST / "horizon-config/config/horizon.php").read_text().replace("'production' => [", SECOND_SUPERVISOR)

    def add(name, code):
        files = {"worker.php": f"<?php if (getenv('NEW')) {{ {code} }}"}
        if name in ("slowboot", "latecrash"):
            apps.add(name, files=files, workers=[worker("database")])
        else:
            files |= {"config/horizon.php": horizon} if name == "twin" else {}
            apps.add(name, {"HORIZON_PROCESSES": 1}, files, horizon=True, follow_deploys=name != "twin")

    leaving = partial(apps.add, "leaving", files={"worker.php": LEAVING}, workers=[worker("database")])
    together(leaving, *(partial(add, name, code) for name, code in WORKERS.items()))
    apps.play("site", *WORKERS).ok()
    apps.apps["leaving"]["environment"] = NEW
    for name in WORKERS:
        apps.apps[name]["environment"] = NEW
    return apps.play("site")


def has_new_config(server, app):
    return "NEW=" in server.sh(f"cat /etc/supervisor/conf.d/{app}-*.conf").stdout


@pytest.mark.parametrize("app", ["slowboot", "slowhorizon"])
def test_a_slow_boot_passes(server, change, app):
    assert has_new_config(server, app), change.output


@pytest.mark.parametrize(
    ("app", "why"),
    [("latecrash", "exits before it has polled its queue"), ("twin", "the workers of its supervisor second")],
)
def test_a_worker_that_never_polls_is_rolled_back(server, change, app, why):
    assert change.rc
    assert why in " ".join(change.output.split())
    assert not has_new_config(server, app)
    server.wait_for_jobs(app, server.dispatch(app))


@pytest.mark.usefixtures("change")
def test_status_sees_a_worker_that_keeps_leaving_and_a_supervisor_that_cannot_start(apps, server):
    server.sh("sed -i \"s/getenv('NEW')/true/\" /srv/twin/current/config/horizon.php")
    server.sh("supervisorctl restart 'twin-horizon:*'")
    found = {"leaving": {}, "twin": {}}

    def has_seen_both():  # One slow boot hides the flapping until five short lives have followed.
        for app, findings in apps.findings(*found).items():
            found[app] |= findings
        return "horizon-idle" in found["twin"] and "process-flapping" in found["leaving"]

    server.wait_for(has_seen_both, 120)
    assert "for the supervisor second." in found["twin"]["horizon-idle"]
