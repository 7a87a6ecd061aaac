"""One app on one server goes through the tests in their order."""

import json
from dataclasses import replace

import pytest

from harness import play
from harness.gate import Gate
from harness.receiver import Receiver

MANIFEST = "/var/lib/queue-workers/apps/shop.json"
CONSOLE = """<?php Illuminate\\Support\\Facades\\Artisan::command('listen', fn () => sleep(86400));
app(Illuminate\\Console\\Scheduling\\Schedule::class)->exec('sh task.sh')->withoutOverlapping()->runInBackground();
"""
TASK = "until test -e storage/open; do sleep 1; done"
FILES = {"routes/console.php": CONSOLE, "task.sh": TASK}
IMPORTS = "from queue_workers.operations import announce, control, scale, silence, status; import json"
PATIENCE = 240


class Shop:
    """The operations are called on the server where the playbook is not the subject, as that costs far less."""

    def __init__(self, server):
        self.server, self.receiver = server, Receiver(server).start()
        self.workers = [{"name": "worker", "processes": 2}, {"name": "mail", "queue": "mail", "processes": 1}]
        self.deploy(env={"QUEUE_CONNECTION": "redis", "REDIS_QUEUE_RETRY_AFTER": 600})
        self.play("site").ok()

    def deploy(self, **more):
        return self.server.deploy("shop", files=FILES, **more)

    @property
    def variables(self):
        app = {"name": "shop", "path": "/srv/shop/current", "scheduler": True, "max_queue_size": 2}
        return {
            "queue_workers_apps": [{**app, "workers": self.workers, "daemons": [{"name": "d", "command": "listen"}]}],
            "queue_workers_alert_url": self.receiver.url("alerts"),
            "queue_workers_heartbeat_url": self.receiver.url("beat"),
        }

    def play(self, playbook, **variables):
        return self.server.play(f"stoker.laravel.{playbook}", self.variables | variables)

    def call(self, expression):
        program = f"{IMPORTS}; print(json.dumps({expression}, default=vars))"
        return json.loads(
            self.server.sh("cd /usr/local/lib/queue-workers; python3 -B -", stdin=program.encode()).stdout
        )

    def change(self, expression):
        plan, outcome = self.call(expression)
        assert outcome["failures"] == []
        assert [each for each in plan["findings"] if each["severity"] == "error"] == []
        return plan

    def control(self, verb, *only):
        return self.change(f"control.control(control.Verb('{verb}'), {{'only': {list(only)}}})")

    def health(self):
        [app] = self.call("status.status({})")["apps"]
        return app

    def findings(self):
        return {each["id"]: each["severity"] for each in self.health()["findings"]}

    def states(self):
        return {row["program"]: row["state"] for row in self.health()["processes"]}

    def pids(self, command="queue:work"):
        """Of PHP itself. The mail worker is left out."""
        listed = self.server.sh(f"pgrep -u shop -af '^[^ ]*php[^ ]* .*artisan {command}'", check=False).stdout
        return {line.split()[0] for line in listed.splitlines() if "--queue=mail" not in line}

    def manifest(self):
        return json.loads(self.server.read(MANIFEST))

    def told(self, text):
        return [each for each in self.receiver.texts("alerts") if text in each]

    def round_of_checks(self, name):
        """A notice leaves after whatever the monitor's round has to tell."""
        self.call(f"announce.announce('shop', '{name}')")
        self.server.wait_for(lambda: self.told(name), PATIENCE, name)


@pytest.fixture(scope="module")
def shop(server):
    return Shop(server)


def test_a_scale_restarts_no_worker_that_stays_and_site_ends_it(server, shop):
    first = shop.pids()
    shop.change("scale.scale('shop-worker', 4, None)")
    assert len(shop.pids()) == 4
    assert shop.pids() > first
    assert shop.findings()["scaled"] == "warning"

    shop.change("scale.scale('shop-worker', 1, None)")
    [kept] = shop.pids()
    assert kept in first
    assert [name for name in server.processes() if "@" in name] == []
    assert shop.findings() == {"scaled": "warning"}

    assert "shop-worker was scaled to 1, and goes back" in shop.play("site").ok().output
    assert len(shop.pids()) == 2
    assert kept in shop.pids()
    assert shop.manifest()["scaled"] == {}


def test_the_watchdog_ends_a_scale(server, shop):
    first = shop.pids()
    server.sh("systemctl stop queue-workers-watchdog")
    shop.change("scale.scale('shop-worker', 3, 1)")
    assert len(shop.pids()) == 3
    server.sh("systemctl start queue-workers-watchdog")
    server.wait_for(lambda: not any("@" in name for name in server.processes()), PATIENCE)
    assert shop.pids() == first
    assert shop.manifest()["scaled"] == {}


def test_a_fault_that_outlasts_a_silence_is_told_at_its_end(server, shop):
    shop.call("silence.silence('shop', 3600)")
    server.sh("supervisorctl stop 'shop-mail:*'")
    assert shop.findings() == {"process-down": "error", "alerts-silenced": "warning"}
    shop.round_of_checks("the fault is seen")
    shop.round_of_checks("it has lasted")
    assert shop.told("PROBLEM") == []
    shop.call("silence.silence('shop', 0)")
    server.wait_for(lambda: shop.told("process-down"), PATIENCE)


def test_a_drain_waits_for_the_job_and_the_task_though_its_playbook_is_killed(server, shop):
    shop.control("stop", "shop-mail")
    server.wait_for(lambda: server.sh("pgrep -fx 'sh task.sh'", check=False).stdout, PATIENCE)
    gate = Gate(server, "shop", timeout=500)
    run = server.start_play("stoker.laravel.control", shop.variables | {"queue_control_action": "drain"})
    server.wait_for(lambda: "is finishing its job (App\\Jobs\\LedgerJob" in run.output, PATIENCE)
    assert shop.manifest()["drained"]
    run.kill()
    gate.open()
    server.sh("touch /var/tmp/drain; (queue-workers drain; echo exit $?) > /var/tmp/drain 2>&1 &")
    server.wait_for(lambda: "waiting: shop: sh task.sh still runs" in server.read("/var/tmp/drain"), PATIENCE)
    server.sh("touch /srv/shop/shared/storage/open")
    server.wait_for(lambda: "exit 0" in server.read("/var/tmp/drain"), PATIENCE)
    assert not server.sh("pgrep -fx 'sh task.sh'", check=False).stdout
    assert gate.events() == ["start", "end"]
    assert shop.pids("(queue:work|listen)") == set()


def test_a_drain_holds_and_is_healthy_and_is_told_once_after_12_hours(server, shop):
    alerts, jobs = shop.told("PROBLEM"), server.dispatch("shop", 3)
    shop.workers.append({"name": "new", "processes": 1})
    assert "shop is drained" in shop.play("site").ok().output
    followed = f"journalctl -u queue-workers-watchdog | grep -F 'followed {shop.deploy()};'"
    server.wait_for(lambda: server.sh(followed, check=False).stdout, PATIENCE)
    for verb in ("deploy", "restart"):
        shop.control(verb)
    shop.control("start", "shop-worker")
    shop.control("pause", "shop-new")
    shop.control("resume")  # as the last step of a deploy, it ends only that pause

    manifest = shop.manifest()
    manifest["drained"] -= 12 * 3600
    server.sh(f"cat > {MANIFEST}", stdin=json.dumps(manifest).encode())
    server.wait_for(lambda: shop.told("shop has been drained since"), PATIENCE)
    shop.change("scale.scale('shop-worker', 3, 3600)")
    manifest = shop.manifest()
    manifest["scaled"]["shop-worker"]["until"] = 0
    server.sh(f"systemctl stop queue-workers-watchdog; cat > {MANIFEST}", stdin=json.dumps(manifest).encode())
    beats = len(shop.receiver.requests("beat"))
    server.reboot()

    server.wait_for(lambda: not shop.manifest()["scaled"], PATIENCE)
    shop.round_of_checks("after the reboot")
    server.wait_for(lambda: len(shop.receiver.requests("beat")) > beats, PATIENCE)
    assert len(shop.told("has been drained")) == 1
    assert shop.told("PROBLEM") == alerts
    assert shop.states() == {"shop-worker": "DRAINED", "shop-mail": "HELD", "shop-new": "DRAINED", "shop-d": "DRAINED"}
    assert not set(jobs) & set(server.ledger("shop").ids("start"))
    assert shop.pids("(queue:work|listen)") == set()

    server.sh(f"systemctl stop {server.store}")
    assert shop.findings().items() >= {"store-unreachable": "warning", "held-long": "warning"}.items()
    assert shop.health()["healthy"]
    server.sh(f"systemctl start {server.store}")


def test_resume_starts_what_ran_before(server, shop):
    [job] = server.dispatch("shop")
    shop.play("control", queue_control_action="resume").ok()
    assert (len(shop.pids()), len(shop.pids("listen"))) == (3, 1)
    assert server.processes()["shop-mail:shop-mail_00"].state == "STOPPED"
    assert shop.manifest()["drained"] is None
    server.wait_for_jobs("shop", [job])


@pytest.mark.parametrize(("limit", "warns"), [("server", False), ("server,twin", True)])
def test_a_drain_warns_unless_a_host_outside_it_serves_the_same(server, shop, limit, warns):
    hosts = dict.fromkeys([server, replace(server, hostname="twin")], shop.variables)
    result = play(hosts, "stoker.laravel.control", "-e", "queue_control_action=drain", "--check", "--limit", limit).ok()
    assert "would drain shop" in result.output
    assert ("leaves no host for: redis:default, the schedule." in " ".join(result.output.split())) == warns
    assert shop.manifest()["drained"] is None


def test_the_command_names_what_it_leaves_to_other_hosts(server, shop):
    assert "shop is left with none for: redis:default, the schedule" in server.sh("queue-workers drain").stdout
    assert shop.pids("(queue:work|listen)") == set()
