"""The tests are one story, on two servers whose minutes pass together.

`site` has Laravel 13 and systemd. `old` has Laravel 8 and no systemd, and begins under the cron line of format 2.
"""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Server, wait_for
from harness.apps import Apps, worker
from harness.container import docker
from harness.paths import HOST
from harness.receiver import Receiver
from harness.release import old_collection

MINUTES = 200  # seconds in which the next minute must have come and done its work
SECRET = "hunter2-in-dotenv"
GATE = """<?php require __DIR__.'/app/Support/Ledger.php';
App\\Support\\Ledger::append('start', $argv[1]);
while (! file_exists(__DIR__.'/storage/open')) { usleep(300000); clearstatcache(); }
App\\Support\\Ledger::append('end', $argv[1]);
"""
COMMON = """<?php use App\\Support\\Ledger;
$mark = fn ($id) => fn () => Ledger::append('start', $id);
$schedule->call(fn () => Ledger::append('start', 'minute'))->name('minute');
$schedule->exec('php gate.php held')->withoutOverlapping()->runInBackground();
$schedule->exec('sh check.sh '.env('API_TOKEN').' --password=typed-in-the-code')->runInBackground();
$schedule->call($mark('never'))->name('unwanted')->when(false);
$schedule->call($mark('never'))->name('elsewhere')->environments('staging');
$schedule->call($mark('never'))->name('no such day')->cron('0 0 30 2 *')->timezone('Asia/Kathmandu');
$schedule->call($mark('never'))->name('locked out')->withoutOverlapping();
"""
NEW = f"""{COMMON}
$schedule->call($mark('beat'))->name('beat')->everyFiveSeconds()->onOneServer();
$schedule->command('ledger:mark command');
$schedule->call(fn () => throw_unless(file_exists(storage_path('mended')), new LogicException('No '.env('API_TOKEN'))));
"""
LOCK_OUT = """$event = collect(app(Illuminate\\Console\\Scheduling\\Schedule::class)->events())
->firstWhere('description', 'locked out'); $event->mutex->create($event);"""
HELD = "php gate.php held"


def files(schedule):
    routes = {"routes/schedule.php": schedule, "routes/console.php": (HOST / "app/routes/console.php").read_text()}
    return routes | {"gate.php": GATE, "check.sh": "test -e storage/mended || exit 3"}


def shop_on(server, schedule, **settings):
    apps = Apps(server)
    env = {"API_TOKEN": SECRET, "CACHE_STORE": "database", "CACHE_DRIVER": "database"}
    apps.add("shop", env, files(schedule), scheduler=True, workers=[worker("database", sleep=2)], **settings)
    apps.php("shop", f"app(Illuminate\\Contracts\\Console\\Kernel::class)->all(); {LOCK_OUT}")
    return apps


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    with Server.start("bookworm", systemd=False) as server:
        apps = shop_on(server, COMMON, php_ini={"open_basedir": "/srv:/usr/share/php:/tmp:/dev/null:/usr/bin"})
        server.sh("touch /srv/shop/shared/storage/open")
        server.play(old_collection("06668b5", tmp_path_factory.mktemp("old")) / "site.yml", apps.variables).ok()
        server.sh("sed -i /pam_loginuid/d /etc/pam.d/cron")  # which this container may not use
        yield apps


@pytest.fixture(scope="module")
def site(server, old):
    apps = shop_on(server, NEW, monitor=True, max_queue_size=9)
    server.sh("chage -d 0 shop")  # cron would run nothing
    Receiver(server).start()
    apps.play("site", queue_workers_alert_url=Receiver.url("chat")).ok()
    return apps


def starts(apps, task):
    return [entry for entry in apps.server.ledger("shop") if (entry.event, entry.id) == ("start", task)]


def next_start(apps, task):
    before = len(starts(apps, task))
    return wait_for(lambda: starts(apps, task)[before:], MINUTES, f"a start of {task}")[0]


def history(apps, task):
    """The outcome and the exit status of each run."""
    query = (
        f"select outcome, exit_status from (select * from routine union all select * from trouble) where job = '{task}'"
    )
    script = "import json, sqlite3; database = sqlite3.connect('/var/lib/queue-workers/history/shop.sqlite', 60)\n"
    script += f"print(json.dumps(database.execute({query + ' order by time'!r}).fetchall()))"
    return list(map(tuple, json.loads(apps.server.sh("python3", stdin=script.encode(), check=False).stdout or "[]")))


def kill_session(apps, pid):
    """The task, and the shell that would free its mutex."""
    apps.server.sh(f"kill -KILL $(ps -o ppid= -p {pid}) {pid}")


def test_the_schedule_moves_from_cron(site, old):
    wait_for(lambda: "end" in old.server.ledger("shop").events("held"), MINUTES)
    assert "cron still runs" in old.findings()["shop"]["scheduler-unwatched"]
    old.play("site").ok()
    # The mutex of a run that cron had started would not be freed, and its last tick may still be booting.
    wait_for(lambda: old.server.sh("pgrep -u shop -f 'schedule:run|gate.php'", check=False).rc, MINUTES)
    old.server.sh("rm /srv/shop/shared/storage/open")
    assert not old.server.exists("/etc/cron.d/queue-workers-shop")


def test_a_failing_task_is_named_with_no_secret(site):
    wait_for(lambda: history(site, "sh check.sh ********") and history(site, "queue:monitor"), MINUTES)
    texts = Receiver(site.server).texts
    wait_for(lambda: all(each in "".join(texts("chat")) for each in ("exit status 3", "LogicException")), MINUTES)
    found = site.findings()["shop"]
    assert "the task sh check.sh ******** failed with exit status 3" in found["task-failed"]
    assert "closure at routes/schedule.php:13 failed with LogicException: No ********" in found["task-failed"]
    assert found["task-failed"].count("That work was not done") == 2
    assert "task-missed" not in found
    told = site.play("status").output + site.play("jobs", queue_jobs_queue="schedule").ok().output
    assert all(each in told for each in ("NEXT DUE", "no such day", "ledger:mark command", "queue:monitor"))
    assert not [each for each in (SECRET, "typed-in") if each in told + "".join(texts("chat"))]
    assert history(site, "sh check.sh ********")[0] == ("failed", 3)
    assert history(site, "ledger:mark command")[0] == history(site, "queue:monitor")[0] == ("succeeded", 0)
    site.server.sh("touch /srv/shop/shared/storage/mended")


def test_a_running_task_goes_on_and_repeats_follow_the_release_within_their_minute(site):
    release = site.server.deploy("shop", files=files(NEW), activate=False)
    wait_for(lambda: next_start(site, "beat").time % 60 < 25, MINUTES, "a beat early in its minute")
    site.server.activate("shop", release)
    first = wait_for(lambda: [each for each in starts(site, "beat") if each.release == release], MINUTES)[0]
    assert len({each.release for each in starts(site, "beat") if each.time // 60 == first.time // 60}) == 2
    site.apps["shop"]["environment"] = {"CHANGED": "yes"}
    site.play("site", queue_workers_alert_url=Receiver.url("chat")).ok()
    site.server.sh("systemctl restart supervisor queue-workers-scheduler queue-workers-watchdog")
    [held] = starts(site, "held")
    assert site.lives(held.pid)


def test_a_killed_tasks_mutex_is_freed_and_a_live_ones_is_not(site, old):
    for apps in (site, old):
        wait_for(lambda apps=apps: apps.server.ledger("shop").events("held")[-1] == "start", MINUTES)
    live = starts(old, "held")[-1]
    next_start(old, "minute")
    wait_for(lambda: len(history(old, "sh check.sh ********")) > 1, MINUTES)
    assert (starts(old, "held")[-1], len(starts(site, "held"))) == (live, 1)
    counts = [(apps, len(starts(apps, "held"))) for apps in (site, old)]
    for apps in (site, old):
        kill_session(apps, starts(apps, "held")[-1].pid)
    for apps, count in counts:
        wait_for(lambda apps=apps, count=count: starts(apps, "held")[count:], MINUTES)
        wait_for(lambda apps=apps: history(apps, HELD)[-1:] == [("died", None)])


def test_a_mutex_that_nobody_frees_is_told_and_one_task_can_be_ignored(site):
    found = wait_for(lambda: time.sleep(5) or ("task-blocked" in (found := site.findings()["shop"]) and found), MINUTES)
    assert "locked out was skipped" in found["task-blocked"]
    assert HELD not in found["task-blocked"]
    site.apps["shop"]["ignore"] = ["task-blocked:locked out", f"task-failed:{HELD}"]
    site.play("site").ok()
    site.play("status").ok()


def test_no_minute_was_skipped_or_run_twice(site, old):
    for apps, task in ((site, "minute"), (site, "command"), (old, "minute")):
        minutes = [int(entry.time // 60) for entry in starts(apps, task)]
        assert minutes == list(range(minutes[0], minutes[-1] + 1))
        assert minutes[2:]
        assert not starts(apps, "never")
    beats = starts(site, "beat")
    minute_of_tick = {entry.pid: entry.time // 60 for entry in reversed(beats)}  # its last beat may land in the next
    assert max(Counter(minute_of_tick[entry.pid] for entry in beats).values()) <= 12


def test_a_reboot_waits_for_a_task_and_minutes_go_on_meanwhile(site, old):
    docker("kill", old.server.name)  # a power cut, for the next test
    old.server.reboot()
    old.server.sh("service supervisor status || service supervisor start")
    server = site.server
    with ThreadPoolExecutor() as pool:
        stop = pool.submit(docker, "stop", "-t", "600", server.name)
        wait_for(lambda: server.sh("pgrep -x supervisord", check=False).rc, MINUTES)
        next_start(site, "minute")
        server.sh("touch /srv/shop/shared/storage/open")
        stop.result()
    server.reboot()
    assert server.ledger("shop").events("held")[:3] == ["start", "start", "end"]
    wait_for(lambda: history(site, HELD)[:2] == [("died", None), ("succeeded", 0)])


def test_a_mutex_is_freed_after_a_power_cut(old):
    wait_for(lambda: history(old, HELD)[-2:] == [("died", None)] * 2, MINUTES)
    wait_for(lambda: old.server.ledger("shop").events("held")[-3:] == ["start"] * 3, MINUTES)


def test_a_bad_expression_is_named_and_stops_nothing_else(site):
    schedule = NEW.replace("$mark =", "$schedule->command('inspire')->cron('61 * * * *'); $mark =")
    release = site.deploy("shop", files=files(schedule))
    assert 'the task inspire has the expression "61 * * * *"' in site.findings()["shop"]["task-invalid"]
    wait_for(lambda: starts(site, "minute")[-1].release == release, MINUTES)
    assert site.server.sh("queue-workers validate shop", check=False).rc
    site.server.sh("queue-workers restart shop")
    [job] = site.server.dispatch("shop")
    assert {entry.release for entry in site.server.wait_for_jobs("shop", [job]) if entry.id == job} == {release}
