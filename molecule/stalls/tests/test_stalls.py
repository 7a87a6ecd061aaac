"""Each stall turns `status` red and reaches the receiver once. The tests run in order."""

import json
import re
import subprocess

import pytest

from harness import wait_for
from harness.gate import Gate
from harness.receiver import Receiver

QUICK = {"processes": 1, "sleep": 0.2, "tries": 1}
ODD = "@everyone <!channel> `x`"
METRICS = "/var/lib/prometheus/node-exporter"
APPS = {
    "calm": {
        "workers": [QUICK, {**QUICK, "name": "off", "queue": "off"}, {**QUICK, "name": "db", "connection": "database"}]
    },
    "flooded": {"workers": [{**QUICK, "queue": "first,default,last"}]},
    "failing": {"workers": [QUICK], "max_wait": 900},  # its jobs come in bursts
    "stray": {"workers": [QUICK]},
    "edited": {"workers": [QUICK], "scheduler": True, "follow_deploys": False},
    "down": {"workers": [{**QUICK, "name": f"w{n}", "queue": f"default,q{n}"} for n in range(3)]},
}
FAULTS = {
    "calm": set(),
    "flooded": {"queue-waiting"},
    "failing": {"jobs-failing", "class-failing"},
    "stray": {"queue-waiting"},
    "edited": {"code-changed", "scheduler-paused"},
    "down": {"process-down"},
}


def app(name, **keys):
    return {"name": name, "path": f"/srv/{name}/current", "max_wait": 5, **APPS[name], **keys}


def variables_of(name, **keys):
    urls = {
        "queue_workers_alert_url": Receiver.url(f"s3cret-{name}"),
        "queue_workers_heartbeat_url": Receiver.url(f"beat-{name}"),
    }
    return {"queue_workers_apps": [app(name, **keys)], "queue_workers_metrics_dir": METRICS, **urls}


@pytest.fixture(scope="module")
def receiver(server):
    started = Receiver(server).start()
    for name in APPS:
        assert "s3cret" not in server.play("site.yml", variables_of(name), "--diff", "-vvv").ok().output
    return started


@pytest.fixture
def status(server, tmp_path):
    def run():
        variables = {
            "queue_workers_apps": [app(name) for name in APPS],
            "queue_status_report": str(tmp_path / "report"),
        }
        result = server.play("stoker.laravel.status", variables)
        apps = json.loads((tmp_path / "report").read_text())["hosts"]["server"]["apps"]
        return result, {each["name"]: each for each in apps}

    return run


def errors(apps):
    return {name: {each["id"] for each in app["findings"] if each["severity"] == "error"} for name, app in apps.items()}


def test_each_stall_is_red_and_is_told_once_also_if_the_receiver_is_down_at_first(server, receiver, status):
    stop = "queue_control_action=stop queue_workers_only=calm-off"
    server.play("stoker.laravel.control", variables_of("calm"), "-e", stop).ok()
    server.dispatch("calm", queue="off")
    delayed = (
        "foreach (['redis', 'database'] as $c) Queue::connection($c)->later(900, new App\\Jobs\\LedgerJob('late'));"
    )
    boot = "require 'vendor/autoload.php';"
    boot += "(require 'bootstrap/app.php')->make(Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();"
    server.sh("cd /srv/calm/current; php", user="calm", stdin=f"<?php {boot} {delayed}".encode())
    assert status()[0].rc == 0

    receiver.refuse(True)
    server.dispatch("flooded", 101, seconds=1)  # The flood takes long to dispatch, and both queues stall together.
    server.dispatch("flooded", queue="last")
    server.dispatch("flooded", 4900, seconds=1)
    server.dispatch("failing", 30, throw=True)
    server.dispatch("stray", queue=ODD)
    server.dispatch("stray", connection="redis", queue="elsewhere")
    server.sh(
        "echo >> /srv/edited/current/app/Jobs/LedgerJob.php; supervisorctl stop 'down-w0:*' 'down-w1:*' 'down-w2:*'"
    )
    server.artisan("edited", "schedule:pause")
    wait_for(lambda: receiver.requests("s3cret-down", refused=True), 90, "a refused post")
    undelivered = server.play("stoker.laravel.status", variables_of("down"))
    assert re.search(r"alerts have not got through for \d+ s: HTTP 503", undelivered.output)
    assert "s3cret" not in undelivered.output
    receiver.refuse(False)
    wait_for(lambda: all(receiver.texts(f"s3cret-{name}") for name in APPS if FAULTS[name]), 120, "the alerts")

    gate = Gate(server, "flooded", queue="first")  # or status might find the worker between two jobs
    result, apps = status()
    gate.open()
    assert (result.rc, errors(apps)) == (2, FAULTS)
    assert re.search(r"flooded +redis:last +1 +\d", result.output)
    assert re.search(r"stray +redis:elsewhere +1 +\d.*NOT POLLED HERE", result.output)
    assert re.search(r"flooded-worker_00 .* App\\Jobs\\LedgerJob for \d+[sm]", result.output)
    for name, faults in FAULTS.items():
        texts = receiver.texts(f"s3cret-{name}")
        assert len(texts) == bool(faults), texts
        assert all(
            f"PROBLEM on server: {name}" in text and any(f"[{each}]" in text for each in faults) for text in texts
        )
    assert re.search(r"LedgerJob keeps failing.* \w*Exception.*\n.*/releases/1", receiver.texts("s3cret-failing")[0])
    assert "Also: down-w1, down-w2" in receiver.texts("s3cret-down")[0]
    assert not re.search(r"@everyone|<!channel>|`x`", receiver.texts("s3cret-stray")[0])
    assert "s3cret" not in server.sh("journalctl -u queue-workers-watchdog").stdout
    assert server.sh("grep -rls s3cret /etc /var/lib /run /usr/local", "nobody", check=False).stdout == ""


def test_the_metrics_pass_through_node_exporter(server, receiver):
    server.sh("apt-get install -qq prometheus-node-exporter; systemctl start prometheus-node-exporter")
    fetch = (
        "python3 -c \"import urllib.request as r; print(r.urlopen('http://127.0.0.1:9100/metrics').read().decode())\""
    )
    text = wait_for(lambda: server.sh(fetch, check=False).stdout, 30)
    server.sh("systemctl disable --now prometheus-node-exporter")
    assert "\nnode_textfile_scrape_error 0\n" in text
    assert re.findall(r'^laravel_queue_healthy\{app="(\w+)"\} 1', text, re.M) == ["calm"]
    assert re.search(r'^laravel_queue_attempts_total\{app="failing".*outcome="failed".*\} 30$', text, re.M)
    assert re.search(r'^laravel_queue_job_run_seconds_count\{app="failing".*\} 30$', text, re.M)
    ours = "".join(line for line in text.splitlines(True) if "laravel_queue_" in line)
    subprocess.run(["promtool", "check", "metrics"], input=ours, text=True, check=True)


def test_the_end_is_told_once_and_a_restart_of_the_watchdog_repeats_nothing(server, receiver, status):
    beats = len(receiver.requests("beat-down"))
    server.sh("systemctl restart queue-workers-watchdog")
    for queue in ("default", "last"):
        server.artisan("flooded", "queue:clear", "--force", f"--queue={queue}")
    server.dispatch("failing", 15)
    server.artisan("stray", "queue:clear", "--force", f"--queue={ODD}")
    server.artisan("stray", "queue:clear", "redis", "--force", "--queue=elsewhere")
    server.artisan("edited", "schedule:resume")
    server.play("stoker.laravel.restart", {"queue_restart_apps": ["edited", "down", "calm"]}).ok()
    wait_for(lambda: all(receiver.texts(f"s3cret-{name}")[1:] for name in APPS if FAULTS[name]), 150, "the recoveries")
    for name, faults in FAULTS.items():
        kinds = [re.search(r"PROBLEM|RESOLVED", text)[0] for text in receiver.texts(f"s3cret-{name}")]
        assert kinds == ["PROBLEM", "RESOLVED"] * bool(faults), name
    assert len(receiver.requests("beat-down")) > beats
    result, apps = status()
    assert (result.rc, apps["calm"]["findings"]) == (0, [])


def test_a_test_message_goes_through_the_proxy_or_fails_the_run(server, receiver):
    """The receiver is also the proxy, and is asked for the whole URL."""
    url, test = Receiver.url("s3cret-test"), ("-e", "queue_workers_alert_test=true")
    variables = variables_of("calm") | {
        "queue_workers_alert_url": url,
        "queue_workers_alert_format": "json",
        "queue_workers_proxy": Receiver.url("").replace("//", "//me:s3cret@"),
    }
    sent = server.play("site.yml", variables, *test, "--diff", "-vvv").ok()
    assert "would send a test message" in server.play("site.yml", variables, *test, "--check").ok().output
    receiver.refuse(True)
    refused = server.play("site.yml", variables, *test)
    receiver.refuse(False)
    assert (refused.rc, "HTTP 503 (through the proxy)" in refused.output) == (2, True)
    assert "s3cret" not in sent.output + refused.output
    assert [(each["event"], each["apps"]) for each in receiver.requests(url)] == [("test", ["calm"])]


def test_measured_jobs_outlast_a_reboot_and_refuse_only_a_new_timeout(server, receiver, status):
    server.wait_for_jobs("stray", server.dispatch("stray", seconds=8.2) + server.dispatch("stray", 3))
    measured = "/run/queue-workers/stray.measured"
    wait_for(lambda: '"runs":4' in server.sh(f"cat {measured}", check=False).stdout)
    longest = float(re.search(r'"longest_seconds":([\d.]+)', server.read(measured))[1])
    tight = variables_of("stray", workers=[{**QUICK, "timeout": int(longest) + 1}])
    server.play("site.yml", tight).ok()
    server.reboot()
    result, apps = status()
    [figures] = apps["stray"]["slowest_jobs"]
    assert (figures["job"], figures["runs"], figures["failures"]) == ("App\\Jobs\\LedgerJob", 4, 0)
    assert figures["typical_seconds"] < 8.2 <= figures["longest_seconds"]
    assert "[job-near-timeout]" in result.output

    strict = {"queue_workers_strict": True}
    assert not server.play("site.yml", tight | strict).ok().changed
    server.play("stoker.laravel.restart", variables_of("stray") | strict).ok()
    shorter = [{**QUICK, "timeout": 3}]
    refused = server.play("site.yml", variables_of("stray", workers=shorter))
    assert refused.rc == 2
    assert f"LedgerJob has recently taken {longest:.1f} s" in refused.output
    accepted = variables_of("stray", workers=shorter, ignore=["job-measured:App\\Jobs\\LedgerJob"])
    server.play("stoker.laravel.validate", accepted).ok()
