"""Each attempt is in the history, and leads an operator from an alert to the retried jobs. The tests are one story."""

import json
import re
import shlex
from dataclasses import replace

import pytest

from harness import play, scripted
from harness.apps import DRIVERS, GUARD_ERROR, Apps, worker
from harness.paths import ROOT
from harness.receiver import Receiver

HISTORY = "/var/lib/queue-workers/history/{}.sqlite"
SECRET, PRIVATE = "hunter2-in-dotenv", "card-4242-in-the-payload"
FIRST_TRIES = {
    "released": ("!release", {}),
    "failed": ("!throw", {}),
    "timed-out": ("!gate", {"timeout": 80}),
    "died": ("!gate", {}),
}
INVOICE = """<?php
namespace App\\Jobs;
class SendInvoice implements \\Illuminate\\Contracts\\Queue\\ShouldQueue
{
    use \\Illuminate\\Bus\\Queueable;
    public function handle() { %s }
}
"""
WORKING = {**scripted.FILES, "app/Jobs/SendInvoice.php": INVOICE % ""}
BROKEN = {
    **scripted.FILES,
    "app/Jobs/SendInvoice.php": INVOICE % "throw new \\RuntimeException('No tax rate {{ 7*7 }}');",
}
OWN_PLAY = """
- hosts: all
  become: true
  gather_facts: false
  roles: [stoker.laravel.queue_jobs]
  tasks:
    - ansible.builtin.copy: {content: "{{ queue_jobs_result | to_json }}", dest: /var/tmp/result.json}
"""


@pytest.fixture(scope="module")
def site(server):
    apps = Apps(server)
    apps.add("shop", {"MAIL_PASSWORD": SECRET}, WORKING, workers=[worker(each, tries=1) for each in DRIVERS])
    apps.add("api", files=WORKING, workers=[worker("database", tries=1)])
    Receiver(server).start()
    apps.play("site", queue_workers_alert_url=Receiver.url("chat")).ok()
    yield apps
    assert GUARD_ERROR not in apps.log("shop")


def wait_for_attempts(server, count, where, app="shop"):
    query = f"select count(*) from (select * from routine union all select * from trouble) where {where}"
    script = f"import sqlite3; print(*sqlite3.connect('file:{HISTORY.format(app)}?mode=ro', uri=True).execute(input()))"
    read = f"python3 -c {shlex.quote(script)}"
    server.wait_for(lambda: server.sh(read, stdin=query.encode(), check=False).stdout.strip() == f"({count},)", 90)


def test_there_is_no_history_before_the_first_job(site):
    output = site.play("jobs").ok().output
    assert "0 attempts on 1 host." in output
    assert "shop on server, api on server: There is no history yet." in output


def test_each_outcome_on_each_driver(site, server, tmp_path):
    for driver in DRIVERS:
        jobs = [
            scripted.job(f"{driver}-{outcome}-{SECRET}", deeds, tries=2, card=PRIVATE, **more)
            for outcome, (deeds, more) in FIRST_TRIES.items()
        ]
        scripted.dispatch(site, "shop", jobs, driver)
    # Laravel's alarm strikes early, as a short timeout would hold for the second attempt too.
    for outcome, signal in (("timed-out", "ALRM"), ("died", "KILL")):
        for name in (f"{driver}-{outcome}-{SECRET}" for driver in DRIVERS):
            server.wait_for_jobs("shop", [name], "gate")
            server.sh(f"kill -{signal} {site.pids('shop', name)[0]}")
    wait_for_attempts(server, 16, "1")

    (playbook := tmp_path / "own.yml").write_text(OWN_PLAY)
    output = server.play(playbook, site.variables).ok().output
    assert "16 attempts on 1 host: 8 succeeded, 2 released, 2 failed, 2 timed-out, 2 died." in output
    stories = {}
    for each in reversed(json.loads(server.read("/var/tmp/result.json"))["attempts"]):
        stories.setdefault(each["uuid"], []).append(each)
    firsts = {(first["queue"], first["outcome"]): first for first, _ in stories.values()}
    assert set(firsts) == {(f"{driver}:default", outcome) for driver in DRIVERS for outcome in FIRST_TRIES}
    for first, second in stories.values():
        driver = first["queue"].partition(":")[0]
        same = {"job": "App\\Jobs\\ScriptedJob", "process": f"shop-{driver}_00", "release": "/srv/shop/releases/1"}
        assert first.items() >= (same | {"attempt": 1, "given_up": False, "host": "server", "app": "shop"}).items()
        assert second.items() >= (same | {"attempt": 2, "outcome": "succeeded", "exception": ""}).items()
        assert second["memory"] > 1 << 20
        assert None not in (first["seconds"], second["seconds"])
        assert first["wait"] is not None or (driver == "redis" and server.image.laravel < 12)
    for driver in DRIVERS:
        failed = firsts[f"{driver}:default", "failed"]
        assert failed["exception"] == "RuntimeException"
        assert failed["message"] == f"Job {driver}-failed-******** was told to fail."
        assert firsts[f"{driver}:default", "timed-out"]["timeout"] == 80
    assert server.sh(f"grep -c -e {SECRET} -e {PRIVATE} {HISTORY.format('shop')}", check=False).stdout == "0\n"
    assert server.sh(f"stat -c '%a %U' {HISTORY.format('shop')}").stdout == "600 root\n"
    assert not {"class-failing", "jobs-failing"} & set(site.findings("shop")["shop"])


def test_the_history_lasts_through_a_reboot_directly_after_a_job(site, server):
    last = site.running("shop", connection="database")
    site.finish("shop", last)
    server.reboot()
    output = site.play("jobs", "shop-database", queue_jobs_outcome="Succeeded,timed_out").ok().output
    assert "6 attempts on 1 host: 5 succeeded, 1 timed-out." in output
    assert "WaitingJob" in output


def test_the_recipe_leads_from_the_alert_to_the_retried_jobs(site, server):
    recipe = (ROOT / "docs/guide.md").read_text().partition("## I was paged at night")[2].partition("\n## ")[0]
    commands = re.findall(r"ansible-playbook -i hosts (.*)", recipe.replace("\\\n", ""))
    status, failed_jobs, jobs, restart, retry = (
        lambda words=words: server.play(words[0], site.variables, *words[1:]) for words in map(shlex.split, commands)
    )
    site.deploy("shop", files=BROKEN)
    restart().ok()
    server.dispatch("shop", 40)
    scripted.dispatch(site, "shop", ["(new App\\Jobs\\SendInvoice)"] * 4, "database")
    scripted.dispatch(site, "shop", [scripted.job("other", "throw")], "redis")

    def alerts():
        return [text for text in Receiver(server).texts("chat") if "[class-failing]" in text]

    for told in (server.wait_for(alerts, 120)[0], (red := status()).output):
        assert "App\\Jobs\\SendInvoice keeps failing" in told
        assert "RuntimeException: No tax rate" in told
        assert "It began in /srv/shop/releases/2" in told
    assert red.rc == 2
    assert re.search(r"\n +4 +App\\Jobs\\SendInvoice +RuntimeException +[-\d :]+  2\n", failed_jobs().ok().output)
    found = jobs().ok().output
    assert "4 attempts on 1 host: 4 failed." in found
    assert found.count("RuntimeException: No tax rate {{ 7*7 }}") == 4

    site.deploy("shop", files=WORKING)
    restart().ok()
    assert "shop: retried 4 failed jobs" in retry().ok().output
    wait_for_attempts(server, 8, "job like '%SendInvoice'")
    assert "8 attempts on 1 host: 4 succeeded, 4 failed." in jobs().ok().output
    status().ok()
    assert list(scripted.failed(site, "shop")) == ["other"]


def test_a_story_across_hosts_of_which_one_is_gone(site, server):
    """Servers have no network. So each app stands for a host, and the test carries the job from one to the other."""
    payload = site.php("shop", "echo app('queue.failer')->all()[0]->payload;")
    site.php("api", f"app('queue')->connection('database')->pushRaw(hex2bin('{payload.encode().hex()}'));")
    uuid = json.loads(payload)["uuid"]
    wait_for_attempts(server, 1, f"uuid = '{uuid}'", "api")
    hosts = {
        replace(server, hostname="bare"): {},
        replace(server, name=f"{server.name}-gone", hostname="gone"): site.variables,
        replace(server, hostname="web2"): {"queue_jobs_apps": "api"},
        replace(server, hostname="web1"): {"queue_jobs_apps": "shop"},
    }
    result = play(hosts, "stoker.laravel.jobs", "-e", f"queue_jobs_uuid={uuid.upper()}")
    assert result.rc == 2
    assert "error: gone was not searched: It is unreachable." in result.output
    assert re.findall(r"(web\d) +(\w+):default +1 +failed, given up", result.output) == [
        ("web1", "redis"),
        ("web2", "database"),
    ]


def test_bad_input_and_a_damaged_file(site, server):
    refused = site.play("jobs", queue_jobs_since=15)
    assert refused.rc == 2
    assert "queue_jobs_since is '15', which is not a time" in refused.output
    server.sh(f"yes | head -c 8192 | dd of={HISTORY.format('api')} conv=notrunc")
    result = site.play("jobs", queue_jobs_class="\\App\\\\Jobs\\\\SendInvoice::class")
    assert result.rc == 2
    assert f"error: api on server: {HISTORY.format('api')} is damaged." in result.output
    assert "8 attempts on 1 host" in result.output
