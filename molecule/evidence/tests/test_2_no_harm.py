"""Neither the guard nor the watchdog can do harm."""

import json

import pytest

from harness.apps import RECORDS, SHORT, SHORT_ENV, WATCHDOG, together, worker

GUARD = "/usr/local/lib/queue-workers/guard"
OWN_SETTINGS = {
    "prepending": "auto_prepend_file=/srv/prepending/current/own.php",
    "confined": "open_basedir=/srv/confined/:/usr/share/:/tmp/",
}


@pytest.fixture(scope="module", autouse=True)
def _site(apps, server):
    def add_with_own_settings(name):
        server.write(f"/etc/php-{name}/own.ini", OWN_SETTINGS[name] + "\n")
        files, environment = {"own.php": "<?php const OWN_PREPEND = 1;"}, {"PHP_INI_SCAN_DIR": f":/etc/php-{name}"}
        apps.add(name, files=files, environment=environment, workers=[worker("database")])

    together(
        lambda: apps.add("good", SHORT_ENV, workers=[worker("redis", **SHORT)]),
        lambda: apps.add("bare", guard=False, workers=[worker("database")]),
        lambda: apps.add("horizon", {"HORIZON_PROCESSES": 1}, horizon=True),
        lambda: add_with_own_settings("prepending"),
        lambda: add_with_own_settings("confined"),
    )
    apps.play("site").ok()


def probe(server, app):
    [job] = server.dispatch(app, job="ProbingJob")
    server.wait_for_jobs(app, [job])
    return json.loads(server.read(f"/srv/{app}/shared/storage/probe-{job}"))


def watchdog(server):
    return int(server.sh(f"systemctl show --value -p MainPID {WATCHDOG}").stdout)


def assert_a_hung_job_is_ended(apps):
    [pid] = apps.pids("good", apps.running("good", "LedgerJob", connection="redis", work="socket", seconds=600))
    apps.server.wait_for(lambda: not apps.lives(pid), 60)


@pytest.mark.parametrize("app", ["prepending", "confined", "horizon", "bare"])
def test_the_own_settings_of_an_app_hold_and_children_have_no_guard(server, app):
    own = {"own": app == "prepending", "confined": app == "confined"}
    assert probe(server, app) == {"worker": own | {"guard": app != "bare"}, "child": own | {"guard": False}}


def test_status_says_which_workers_have_no_guard(apps):
    assert [app for app, found in apps.findings().items() if "guard-off" in found] == ["bare"]


def test_workers_go_on_with_a_broken_guard_and_site_repairs_it(apps, server):
    def restart_workers():
        old = server.sh("pgrep -u horizon,prepending -f 'php.* (queue|horizon):work'").stdout.split()
        server.sh(f"kill -TERM {' '.join(old)}")
        server.wait_for(lambda: not any(map(apps.lives, old)))

    server.sh(f"echo '<?php {{' > {GUARD}/Guard.php")
    restart_workers()
    assert not probe(server, "horizon")["worker"]["guard"]
    assert probe(server, "prepending")["worker"] == {"own": True, "guard": False, "confined": False}
    server.sh(f"rm -r {GUARD}; supervisorctl restart 'prepending-database:*'")
    assert probe(server, "prepending")["worker"] == {"own": True, "guard": False, "confined": False}
    server.wait_for(
        lambda: all("evidence-missing" in found for found in apps.findings("horizon", "prepending").values()), 60
    )
    assert "runs without the guard" in apps.log("prepending")

    apps.play("site", "prepending").ok()
    server.sh("supervisorctl restart 'prepending-database:*'")
    assert probe(server, "prepending")["worker"]["guard"]


def test_records_lead_root_to_nothing_outside_the_app(apps, server):
    job = apps.running("good", connection="redis", timeout=600)
    server.sh("echo private > /root/private; systemd-run -u bystander --uid=confined sleep 600")
    bystander = int(server.sh("systemctl show --value -p MainPID bystander").stdout)
    victims = [1, watchdog(server), bystander, *apps.pids("good", job), *(p.pid for p in server.processes().values())]
    record = json.loads(server.read(f"{RECORDS}/good/{apps.pids('good', job)[0]}"))
    forged = json.dumps(record | {"since": 1, "limit": 1, "born": 1e11, "process": "../../../../root/private"})
    server.sh(
        f"""cd {RECORDS}/confined; record=$(cat)
        for pid in {" ".join(map(str, victims))} $(seq 9000001 9002000); do echo "$record" > $pid; done
        ln -s /root/private 9100001; ln -s /root/private events; mkfifo 9100002 events.read; mkdir 9100003
        truncate -s 1T 9100004; head -c 2000 /dev/zero | tr '\\0' '[' > 9100005""",
        user="confined",
        stdin=forged.encode(),
    )
    server.wait_for(lambda: not server.exists(f"{RECORDS}/confined/9100004"))
    found = apps.findings("confined", "good")
    assert all(map(apps.lives, victims))
    assert server.read("/root/private") == "private\n"
    assert "private" not in str(found)
    assert "job-killed" not in found["good"]
    assert int(server.sh(f"journalctl -u {WATCHDOG} | grep -c confined:").stdout) < 1000
    assert apps.finish("good", job).events(job) == ["start", "end"]
    server.wait_for_jobs("confined", server.dispatch("confined"))


@pytest.mark.parametrize("replace", ["rm $name", "rm $name; mkfifo $name"], ids=["deleted", "fifo"])
def test_a_busy_worker_whose_record_is_lost_writes_a_new_one(apps, server, replace):
    job = apps.running("good", connection="redis", timeout=600)
    [pid] = apps.pids("good", job)
    [following] = server.dispatch("good", job="WaitingJob", connection="redis", timeout=600)
    server.sh(f"name={RECORDS}/good/{pid}; {replace}", user="good")
    apps.finish("good", job)
    server.wait_for_jobs("good", [following], "start")
    record = server.sh(f"timeout 5 cat {RECORDS}/good/{pid}", check=False).stdout
    apps.finish("good", following)
    assert "WaitingJob" in record


def test_workers_go_on_without_the_watchdog_and_it_comes_back(server):
    limit = f"systemctl show --value -p WatchdogUSec {WATCHDOG}"
    server.wait_for(lambda: server.sh(limit).stdout.strip() == "10s")
    for signal in ("STOP", "KILL"):
        old = server.wait_for(lambda: watchdog(server))
        server.sh(f"kill -{signal} {old}")
        server.wait_for_jobs("good", server.dispatch("good", connection="redis"))
        server.wait_for(lambda old=old: watchdog(server) not in (0, old))


def test_a_hung_job_is_ended_and_named_with_a_full_disk(apps, server):
    folder, crashes = "/var/lib/queue-workers/watchdog", f"journalctl -u {WATCHDOG} | grep -c Traceback || true"
    before = server.sh(crashes).stdout
    # It is filled out of the watchdog's sight, which would otherwise race for its one page.
    server.sh("mkdir -p /mnt/full; mount -t tmpfs -o size=4k full /mnt/full; head -c 4096 /dev/zero > /mnt/full/full")
    server.sh(f"mkdir -p {folder}; mount --bind /mnt/full {folder}; umount /mnt/full")
    try:
        assert_a_hung_job_is_ended(apps)
        assert "LedgerJob" in apps.findings("good")["good"]["job-killed"]
        assert (server.sh(crashes).stdout, server.exists(f"{folder}/good.incidents")) == (before, False)
        server.sh(f"mount -o remount,size=1m {folder}")
        assert_a_hung_job_is_ended(apps)
        assert server.exists(f"{folder}/good.incidents")  # so the full disk was one that it writes to
    finally:
        server.sh(f"umount {folder}")


def test_a_worker_with_no_room_for_its_record_works(apps, server):
    folder = f"{RECORDS}/good"
    server.sh(f"mount -t tmpfs -o size=4k,uid=good full {folder}; mkdir {folder}/full")
    server.sh(f"head -c 4096 /dev/zero > {folder}/full/file")  # the watchdog would delete it from the folder itself
    try:
        server.sh("supervisorctl restart 'good-redis:*'")
        [job] = server.dispatch("good", connection="redis", timeout=60)
        assert server.wait_for_jobs("good", [job]).events(job) == ["start", "end"]
        server.sh(f"rm -r {folder}/full; mount -o remount,size=1m {folder}")
        assert_a_hung_job_is_ended(apps)
    finally:
        server.sh(f"umount --lazy {folder}")
