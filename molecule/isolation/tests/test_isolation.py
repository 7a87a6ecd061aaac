"""Each app has a trouble of its own, all at once. The tests run in their order."""

import time

import pytest

from harness.apps import RECORDS, SHORT, SHORT_ENV, WATCHDOG, together, worker
from harness.container import docker
from harness.receiver import Receiver

MANIFESTS = "/var/lib/queue-workers/apps"
LIE = "<?php function_exists('stoker_say') && is_file('/srv/liar/lie') && stoker_say(['closed' => 5]); return [];"


@pytest.fixture(scope="module", autouse=True)
def receiver(apps, server):
    receiver = Receiver(server).start()
    together(
        lambda: apps.add("shop", workers=[worker("redis"), worker("database")]),
        lambda: apps.add("filler", workers=[worker("database")]),
        lambda: apps.add("liar", files={"config/lie.php": LIE}, workers=[worker("database")], follow_deploys=False),
        lambda: apps.add("damaged", SHORT_ENV, workers=[worker("database", **SHORT)]),
    )
    server.sh("touch -d '+20 seconds' /srv/filler/current/app/Jobs/LedgerJob.php")
    site(apps).ok()
    return receiver


def site(apps, *only):
    return apps.play("site", *only, queue_workers_alert_url=Receiver.url("alerts"))


def wait_for_alerts(receiver, *words):
    receiver.server.wait_for(lambda: all(word in " ".join(receiver.texts("alerts")) for word in words), 120)


def ids(apps):
    return {app: set(found) - {"job-killed", "reservation-extended"} for app, found in apps.findings().items()}


def test_no_poll_is_killed_after_the_host_stood_still(apps, server):
    docker("pause", server.name)
    time.sleep(14)  # past Laravel's alarm and the limit of a poll, in the app with the short timeout
    docker("unpause", server.name)
    server.wait_for_jobs("damaged", server.dispatch("damaged"))
    assert apps.findings() == {app: {} for app in apps.apps}


def test_each_trouble_is_told_of_its_own_app_and_a_waiting_restart_mutes_no_other_program(apps, server, receiver):
    job = apps.running("shop", connection="redis", timeout=600)
    restart = apps.start("restart", "shop")
    server.sh(f"cd {RECORDS}/filler; mkdir junk; cat /dev/zero > junk/all", user="filler", check=False)
    server.sh("touch /srv/liar/lie /srv/liar/current/.env")
    server.sh(f"echo '{{\"format\": 3}}' > {MANIFESTS}/damaged.json; systemctl restart {WATCHDOG}")
    server.sh("sed -i s/numprocs=1/numprocs=2/ /etc/supervisor/conf.d/damaged-database.conf")
    [hung] = apps.pids("damaged", apps.running("damaged", "LedgerJob", work="socket", seconds=600))
    apps.wait_for_stop_request("shop", job)
    server.wait_for(lambda: "shop-database" not in server.sh("cat /run/queue-workers/*.rollouts").stdout, 120)
    server.sh("supervisorctl stop 'shop-database:*'")

    refusal = apps.play("validate", "liar")
    assert (refusal.rc != 0, "[check-failed]" in refusal.output) == (True, True)
    server.wait_for(lambda: not apps.lives(hung), 60)
    found = apps.findings()
    assert "numprocs" in found["damaged"]["program-edited"]
    rules = {"shop": "process-down", "filler": "records-full", "liar": "check-failed", "damaged": "manifest-damaged"}
    assert {rule: [app for app in found if rule in found[app]] for rule in rules.values()} == {
        rule: [app] for app, rule in rules.items()
    }
    wait_for_alerts(receiver, *rules.values())
    assert server.ledger("shop").events(job) == ["start"]
    apps.finish("shop", job)
    restart.wait().ok()


def test_site_heals_a_manifest_with_no_copy_and_saved_state(apps, server):
    server.sh(f"rm -r {RECORDS}/filler/junk /srv/liar/lie /var/lib/queue-workers/watchdog/damaged.manifest")
    server.sh("echo '[1]' > /var/lib/queue-workers/watchdog/liar.incidents")
    assert [app for app, found in ids(apps).items() if "manifest-damaged" in found] == ["liar", "damaged"]
    site(apps).ok()
    assert set().union(*ids(apps).values()) <= {"records-full"}  # which lasts for a minute


def test_stores_that_take_no_write_and_a_full_disk_are_named(apps, server):
    cli, database = f"{server.store.removesuffix('-server')}-cli", "/srv/liar/shared/storage/database.sqlite"
    server.sh(f"{cli} config set maxmemory 1; chmod a-w {database}")
    server.sh("mount -t tmpfs -o size=4k full /tmp; head -c 4096 /dev/zero > /tmp/full")
    try:
        found = apps.findings()
    finally:
        server.sh(f"umount --lazy /tmp; {cli} config set maxmemory 0; chmod u+w {database}")
    assert "out of memory" in found["shop"]["store-unwritable"]
    assert "read-only" in found["liar"]["store-unwritable"]
    assert "/tmp" in found["filler"]["disk-full"]
    assert not {"store-unwritable", "boot-failed"} & set(found["filler"])
    assert "probe" not in server.sh(f"{cli} keys '*'").stdout


def test_a_frozen_supervisord_holds_up_no_check(apps, server):
    server.sh("kill -STOP $(cat /run/supervisord.pid)")
    try:
        assert "process-down" in apps.findings("shop")["shop"]
    finally:
        server.sh("kill -CONT $(cat /run/supervisord.pid)")


def test_the_records_outlast_the_drain_of_a_shutdown_and_go_with_their_app(apps, server):
    mounts = f"findmnt -rno TARGET | grep {RECORDS}/"
    note = f"[Service]\nExecStopPost=/bin/sh -c '{mounts} > /var/tmp/mounts'\n"
    server.write(f"/etc/systemd/system/{WATCHDOG}.service.d/note.conf", note)  # it stops after the drain
    server.sh(f"systemctl daemon-reload; echo '{{' > {MANIFESTS}/damaged.json")
    server.reboot()
    expected = {f"{RECORDS}/{app}" for app in apps.apps}
    assert set(server.read("/var/tmp/mounts").split()) == expected
    server.wait_for_jobs("damaged", server.dispatch("damaged"))
    assert set(server.sh(mounts).stdout.split()) == expected
    apps.apps["filler"]["state"] = "absent"
    site(apps, "filler").ok()
    assert not server.exists(f"{RECORDS}/filler")
