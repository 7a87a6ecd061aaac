"""The real launcher, its helper and the guard, in a folder. The worker is a stand-in with Laravel's signals."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from plugins.module_utils.host.procs import process_groups, read_process, uptime
from plugins.module_utils.model import paths
from plugins.module_utils.model.launcher import EXIT_ON_REQUEST
from plugins.module_utils.model.lifecycle import SIGNALS, SLOT_TRANSITIONS, Request, SlotState
from plugins.plugin_utils.plan.runtime import runtime_files

# It is in a job while the file `job` exists. The file `exit` holds a status to leave with.
WORKER = """<?php
function note($word) { file_put_contents('events', getmypid() . " $word\\n", FILE_APPEND); }
pcntl_async_signals(true);
pcntl_signal(SIGTERM, function () { note('term'); $GLOBALS['quit'] = ! getenv('STAYS'); });
pcntl_signal(SIGUSR2, function () { note('pause'); });
pcntl_signal(SIGCONT, function () { note('resume'); });
getenv('CHILD') && note('child=' . exec('sleep 600 >/dev/null 2>&1 & echo $!'));
note('start');
while (empty($quit) || file_exists('job')) {
    if ($status = trim(@file_get_contents('exit'))) {
        unlink('exit');
        exit((int) $status);
    }
    usleep(10000);
    clearstatcache();
}
"""


def eventually(find):
    deadline = time.monotonic() + 60
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


class Host:
    def __init__(self, root):
        self.root, self.launchers = root, []
        for file in runtime_files():
            text = file["text"].replace(paths.PYTHON, sys.executable)
            for folder in (paths.LIB, paths.SLOTS, paths.VERDICTS, paths.RECORDS):
                text = text.replace(folder, f"{root}{folder}")
            self.write(file["path"], text).chmod(file["mode"])
        self.records = self.write(f"{paths.RECORDS}/shop/.keep", "").parent
        self.write("/artisan", WORKER)
        self.write(f"{paths.SLOTS}/shop-worker/00", "")
        self.limits(1, 1)

    def write(self, path, text):
        file = Path(f"{self.root}{path}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        return file

    def limits(self, least, most):
        self.write(f"{paths.SLOTS}/shop-worker/limits", f"{least} {most}\n")

    def verdict(self, judged, start_in="", silence=-3600):
        """`silence`: the seconds since the follower's last tick."""
        self.write(paths.verdict_file("shop"), f"{self.root}\n{judged}\n{start_in}\n0\n")
        self.write(paths.FOLLOWER_TICK, f"{100 * (uptime() - silence):20.0f}\n")

    def hold_time(self):
        """Launchers take the time from the file `uptime`, and no sleep of theirs ends before there is a `slept`."""
        clock = self.write("/uptime", "100.00 0\n")
        waits = f"echo $1 >> {self.root}/sleeps; until [ -e {self.root}/slept ]; do sleep 0.01; done"
        (sleep := self.write("/sleep", f"#!/bin/sh\n{waits}\n")).chmod(0o755)
        launcher = Path(f"{self.root}{paths.LAUNCHER}")
        launcher.write_text(launcher.read_text().replace("/proc/uptime", str(clock)).replace("/bin/sleep", str(sleep)))

    def sleeps(self):
        file = self.root / "sleeps"
        return eventually(lambda: file.exists() and file.read_text().split())

    def launch(self, *options, php="php", command="queue:work", group="shop-worker", parent=(), app="", **environment):
        artisan = f"{self.root}{app}/artisan"
        words = [*parent, f"{self.root}{paths.LAUNCHER}", "--app=shop", *options, php, artisan, command]
        environment |= {"SUPERVISOR_GROUP_NAME": group, "SUPERVISOR_PROCESS_NAME": f"{group}_00"}
        self.launchers.append(subprocess.Popen(words, env=os.environ | environment, start_new_session=True))
        return self.launchers[-1]

    def reach(self, launcher, state):
        file = self.records / f"{launcher.pid}.slot"
        eventually(lambda: file.exists() and file.read_text().strip() == state)
        return launcher

    def events(self):
        return [line.split() for line in (self.root / "events").read_text().splitlines()] if self.started() else []

    def started(self):
        return (self.root / "events").exists()

    def words(self):
        return [word for _, word in self.events()]

    def workers(self, count):
        eventually(lambda: self.words().count("start") >= count)
        return [int(pid) for pid, word in self.events() if word == "start"]

    def child(self):
        return int(self.words()[0].partition("=")[2])


@pytest.fixture
def host(tmp_path):
    yield (host := Host(tmp_path))
    for launcher in host.launchers:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(launcher.pid, signal.SIGKILL)
        launcher.wait()


def ask(launcher, request):
    launcher.send_signal(SIGNALS[request])


def bring_to(host, state):
    """A launcher that stays in a state until it is asked something."""
    if state == SlotState.WAITING_FOR_SLOT:
        host.reach(host.launch(), SlotState.RUNNING)
        return host.reach(host.launch(group="shop-worker@handover-1"), state)
    if state == SlotState.WAITING_FOR_RELEASE:
        host.verdict(host.root)
        return host.reach(host.launch(), state)
    host.limits(int(state != SlotState.STANDING_BY), 1)
    job, launcher = host.write("/job", ""), host.launch("--startsecs=0")
    if state != SlotState.STANDING_BY:
        host.workers(1)
    if state == SlotState.AT_ZERO:
        host.write(f"{paths.GUARD}/at_zero.php", WORKER)
        (host.records / f"{launcher.pid}.watch").touch()
        host.write("/exit", "00")
        host.workers(2)
    if state in (SlotState.LEAVING, SlotState.DRAINING, SlotState.WAITING_FOR_STOP):
        ask(launcher, Request.STOP if state == SlotState.LEAVING else Request.DRAIN)
    if state == SlotState.WAITING_FOR_STOP:
        job.unlink()
    return host.reach(launcher, state)


LASTING = set(SLOT_TRANSITIONS) - {SlotState.RESTARTING, SlotState.BACKING_OFF}
REQUESTS = [(state, each) for state in sorted(LASTING) for each in Request if each in SLOT_TRANSITIONS[state]]


@pytest.mark.parametrize(("state", "asked"), REQUESTS)
def test_each_request_follows_the_table(host, state, asked):
    launcher = bring_to(host, state)
    ask(launcher, asked)
    host.reach(launcher, SLOT_TRANSITIONS[state][asked])
    (host.root / "job").unlink(missing_ok=True)
    ask(launcher, Request.STOP)
    assert launcher.wait(60) == EXIT_ON_REQUEST
    assert launcher.pid not in process_groups()


def test_the_table_leads_everywhere_and_a_stop_always_to_the_exit():
    assert {*SLOT_TRANSITIONS, SlotState.EXITED} == set(SlotState)
    reached = {state for events in SLOT_TRANSITIONS.values() for state in events.values()}
    assert set(SlotState) - reached == {SlotState.WAITING_FOR_SLOT}
    assert {events[Request.STOP] for events in SLOT_TRANSITIONS.values()} == {SlotState.EXITED, SlotState.LEAVING}


@pytest.mark.parametrize("options", [(), ("--guard",), ("--daemon", "--stop-wait=600")])
def test_a_storm_of_requests_is_one_term_and_the_job_ends(host, options):
    job, launcher = host.write("/job", ""), host.launch(*options)
    [worker] = host.workers(1)
    for number in range(300):
        ask(launcher, Request.STOP if number % 2 else Request.DRAIN)
        time.sleep(0.001)
    eventually(lambda: "term" in host.words())
    assert (launcher.poll(), (host.records / f"{worker}.stop").exists()) == (None, "--guard" in options)
    job.unlink()
    assert (launcher.wait(60), host.words()) == (EXIT_ON_REQUEST, ["start", "term"])


@pytest.mark.parametrize("options", [(), ("--guard",)])
def test_a_stop_at_any_moment_of_the_start_is_heard(host, options):
    for delay in range(0, 40, 4):
        launcher = host.launch(*options)
        eventually((host.records / f"{launcher.pid}.slot").exists)
        time.sleep(delay / 1000)
        ask(launcher, Request.STOP)
        assert launcher.wait(60) == EXIT_ON_REQUEST


def test_a_drain_frees_the_slot_only_when_the_job_has_ended(host):
    old = bring_to(host, SlotState.DRAINING)
    new = host.reach(host.launch(group="shop-worker@handover-1"), SlotState.WAITING_FOR_SLOT)
    time.sleep(0.5)
    assert host.words().count("start") == 1
    (host.root / "job").unlink()
    host.workers(2)
    assert (host.words(), old.poll()) == (["start", "term", "start"], None)
    assert (host.records / "shop-worker_00.launcher").read_text().split()[0] == str(new.pid)


def test_a_spare_stands_by_again_and_a_slot_past_the_most_is_not_woken(host):
    launcher = bring_to(host, SlotState.STANDING_BY)
    ask(launcher, Request.WAKE)
    host.workers(1)
    host.limits(0, 0)
    host.write("/exit", "12")
    host.reach(launcher, SlotState.STANDING_BY)
    ask(launcher, Request.WAKE)
    time.sleep(0.3)
    ask(launcher, Request.STOP)
    assert (launcher.wait(60), host.words()) == (EXIT_ON_REQUEST, ["start"])


@pytest.mark.parametrize(("status", "has_failed"), [("00", False), ("1", True)])
def test_a_worker_starts_however_a_lookout_ends_and_knows_of_a_failure(host, status, has_failed):
    launcher = bring_to(host, SlotState.AT_ZERO)
    host.write("/exit", status)
    worker = host.workers(3)[-1]
    host.reach(launcher, SlotState.RUNNING)
    assert (b"QUEUE_WORKERS_LOOKOUT_FAILED" in Path(f"/proc/{worker}/environ").read_bytes()) == has_failed
    assert not (host.records / f"{launcher.pid}.watch").exists()


def test_an_early_planned_exit_is_no_failed_start_and_a_crash_is(host):
    launcher = host.launch("--startsecs=600")
    host.write("/exit", "12")
    host.workers(2)
    host.write("/exit", "3")
    assert launcher.wait(60) == 3


def test_a_crash_past_startsecs_is_paced(host):
    host.hold_time()
    launcher = host.launch("--startsecs=0")
    host.workers(1)
    host.write("/uptime", "101.00 0\n")
    host.write("/exit", "3")
    host.reach(launcher, SlotState.BACKING_OFF)
    assert host.sleeps() == ["3"]
    ask(launcher, Request.STOP)
    assert launcher.wait(60) == EXIT_ON_REQUEST


@pytest.mark.parametrize(
    ("status", "command", "stays"), [(12, "queue:work", True), (3, "queue:work", False), (12, "horizon", False)]
)
def test_what_a_worker_leaves_stays_only_after_a_planned_exit(host, status, command, stays):
    launcher = host.launch("--startsecs=0", command=command, CHILD="1")
    host.workers(1)
    time.sleep(0.15)
    host.write("/exit", str(status))
    assert (launcher.wait(60), bool(read_process(host.child()))) == (status, stays)


def test_a_worker_behind_a_wrapper_is_asked_and_waited_for(host):
    wrapper = host.write("/wrapper", '#!/bin/sh\nphp "$@"\nexit $?\n')
    wrapper.chmod(0o755)
    job, launcher = host.write("/job", ""), host.launch(php=wrapper)
    host.workers(1)
    ask(launcher, Request.STOP)
    eventually(lambda: "term" in host.words())
    assert launcher.poll() is None
    job.unlink()
    assert (launcher.wait(60), host.words()) == (EXIT_ON_REQUEST, ["start", "term"])


def test_the_worker_of_a_killed_launcher_finishes_before_the_next_starts(host):
    bring_to(host, SlotState.RUNNING).kill()
    host.launchers[0].wait()
    launcher = host.launch()
    eventually(lambda: "term" in host.words())
    host.reach(launcher, SlotState.WAITING_FOR_SLOT)
    (host.root / "job").unlink()
    first, _ = host.workers(2)
    assert (host.words(), read_process(first)) == (["start", "term", "start"], None)


def test_a_stale_pid_file_does_not_end_the_group_that_has_its_id_now(host):
    host.launchers.append(other := subprocess.Popen(["sh", "-c", "sleep 600 &"], start_new_session=True))
    other.wait()
    (host.records / "shop-worker_00.launcher").write_text(f"{other.pid} {os.getsid(0)}\n")
    host.launch()
    host.workers(1)
    assert other.pid in process_groups()


def test_a_daemon_that_stays_is_killed(host):
    host.hold_time()
    launcher = host.launch("--daemon", "--stop-wait=7", STAYS="1")
    host.workers(1)
    ask(launcher, Request.STOP)
    eventually(lambda: "term" in host.words())
    assert (host.sleeps(), launcher.poll()) == (["9"], None)
    host.write("/slept", "")
    assert (launcher.wait(60), host.words()) == (-signal.SIGKILL, ["start", "term"])


def test_pause_and_resume_are_passed_on(host):
    launcher = bring_to(host, SlotState.RUNNING)
    for number, word in ((signal.SIGUSR2, "pause"), (signal.SIGCONT, "resume")):
        launcher.send_signal(number)
        eventually(lambda word=word: word in host.words())
    assert host.words() == ["start", "pause", "resume"]


def test_horizons_launcher_hides_from_its_purge(host):
    launcher = host.launch(command="horizon", group="shop-horizon")
    [master] = host.workers(1)
    assert ("horizon" in read_process(launcher.pid).words, "horizon" in read_process(master).words) == (False, True)


def test_what_a_job_has_started_is_left_to_the_watchdog(host):
    limit = "import resource as r, os, sys; r.setrlimit(10, (1 << 40, -1)); os.execvp('php', ['php', *sys.argv[1:]])"
    (php := host.write("/marked", f"#!{sys.executable}\n{limit}\n")).chmod(
        0o755
    )  # 10 is RLIMIT_LOCKS, the guard's mark
    launcher = host.launch("--startsecs=600", php=php, CHILD="1")
    host.write("/exit", "3")
    assert (launcher.wait(60), bool(read_process(host.child()))) == (3, True)


def test_the_death_of_supervisord_is_a_request_to_stop(host):
    supervisord = host.launch(parent=("sh", "-c", '"$@" & wait', "sh"))
    [worker] = host.workers(1)
    supervisord.kill()
    eventually(lambda: not read_process(worker))
    assert host.words() == ["start", "term"]


def test_a_pid_file_that_cannot_be_written_is_replaced(host):
    """As one of the app's former user."""
    (file := host.records / "shop-worker_00.launcher").symlink_to("/nowhere/at/all")
    launcher = bring_to(host, SlotState.RUNNING)
    assert file.read_text().split()[0] == str(launcher.pid)


@pytest.mark.parametrize("options", [(), ("--guard",)])
def test_a_wrapper_that_keeps_a_request_to_itself_is_passed_over(host, options):
    (wrapper := host.write("/php8", '#!/bin/sh\ntrap : TERM\nphp "$@"\nexit $?\n')).chmod(0o755)
    launcher = host.launch(*options, php=wrapper)
    host.workers(1)
    ask(launcher, Request.STOP)
    assert (launcher.wait(60), host.words()) == (EXIT_ON_REQUEST, ["start", "term"])


def folder_of(pid):
    return Path(f"/proc/{pid}/cwd").readlink()


def test_a_worker_waits_for_the_verdict_on_a_new_release(host):
    host.verdict("/srv/shop/releases/1", "/srv/shop/releases/1")
    host.reach(host.launch(), SlotState.WAITING_FOR_RELEASE)
    assert not host.started()
    host.verdict(host.root, host.root)
    assert folder_of(*host.workers(1)) == host.root


def test_a_worker_starts_in_the_last_good_release_while_the_current_one_is_refused(host):
    good = host.write("/a good one/artisan", WORKER.replace("'events'", "'../events'")).parent
    host.verdict(host.root, good)
    host.launch()
    assert folder_of(*host.workers(1)) == good


def test_a_link_that_moves_as_php_starts_takes_no_worker_with_it(host):
    good = host.write("/good/artisan", WORKER.replace("'events'", "'../events'")).parent
    host.write("/unjudged/artisan", "<?php file_put_contents('../events', getmypid() . ' unjudged');")
    (current := host.root / "current").symlink_to(good)
    (php := host.write("/php", f'#!/bin/sh\nln -sfn unjudged {current}\nexec php "$@"\n')).chmod(0o755)
    host.write(paths.verdict_file("shop"), f"{current}\n{good}\n{good}\n0\n")
    host.launch(php=php, app="/current")
    assert eventually(host.words) == ["start"]


def test_a_worker_waits_if_that_release_is_gone_too(host):
    host.verdict(host.root, host.root / "pruned")
    host.reach(host.launch(), SlotState.WAITING_FOR_RELEASE)
    assert not host.started()


@pytest.mark.parametrize("is_judged", [False, True])
def test_nobody_waits_for_a_follower_that_is_dead(host, is_judged):
    host.verdict(host.root if is_judged else "/srv/shop/releases/1", silence=11)
    host.launch()
    assert folder_of(*host.workers(1)) == host.root
