"""A tick of the scheduler, in a real artisan. Sub-minute tasks and locks need a later Laravel, and so a scenario."""

import fcntl
import json
import os
import shutil
import subprocess
import time

import pytest

from plugins.module_utils.model.tasks import Say, minute_of, parse_lines

OWNER = "queue-workers:this-host:"
MUTEX = "framework/schedule-' . sha1('alone') . '"
ALONE = "$schedule->call(fn () => touch('ran'))->name('alone')->withoutOverlapping();"


@pytest.fixture
def app(migrated_app, tmp_path):
    return shutil.copytree(migrated_app, tmp_path / "app")


@pytest.fixture
def tick(guard, app):
    """Returns what the tick has said, and what each of its runs has."""

    def run(schedule, *options, ini=(), **request):
        (app / "routes/schedule.php").write_text(f"<?php {schedule}")
        minute, record = request.get("minute", minute_of(time.time())), app / "records/this.tick"
        asked = {"kind": "minute", "minute": minute, "covered": minute - 60, "sweep": False, "owner": OWNER}
        asked |= {"repeats": {}, "path": str(app), "interrupt": "none", "record": str(record)}
        env = {"PATH": os.environ["PATH"], "QUEUE_WORKERS_TICK": json.dumps(asked | request)}
        command = ["php", *ini, guard / "schedule.php", app / "artisan", "schedule:run", *options]
        subprocess.run(command, cwd=app, env=env, capture_output=True, timeout=120, check=False)
        for path in app.glob(f"records/{'?' * 32}.task"):  # until those in the background have ended
            with open(path) as run_record:
                fcntl.flock(run_record, fcntl.LOCK_EX)
        runs = sorted(filter(None, (parse_lines(path.read_bytes()) for path in app.glob("records/*.task"))), key=str)
        return parse_lines(record.read_bytes()), {lines[0]["name"]: lines[1:] for lines in runs}

    return run


def said(lines, what, field):
    return [line[field] for line in lines if line["say"] == what]


def test_each_run_has_its_exit_status_or_exception(tick):
    _, runs = tick("""$schedule->exec('true'); $schedule->exec('sh -c "exit 3"');
        $schedule->call(fn () => false)->name('refuses');
        $schedule->call(fn () => throw new LogicException("No rate\\nat all"))->name('throws');
        $schedule->call(fn () => posix_kill(getmypid(), 9))->name('dies');""")
    endings = {name: [(end["status"], end["exception"], end["message"]) for end in own] for name, own in runs.items()}
    assert endings == {
        "true": [(0, "", "")],
        "sh": [(3, "", "")],
        "refuses": [(1, "", "")],
        "throws": [(1, "LogicException", "No rate")],
        "dies": [],
    }


def test_a_name_has_no_option_url_or_variable(tick):
    lines, _ = tick("""$schedule->command('report:send', ['daily', '--token' => 's3cret'])->yearly();
        $schedule->command('report:send daily -ps3cret')->yearly();
        $schedule->exec('PGPASSWORD="s3cret x" pg_dump shop postgres://a:s3cret@db')->yearly()->name('Backup');
        $schedule->exec('"$TOOL" s3cret')->yearly(); $schedule->call('Cleaner@run')->yearly();
        $schedule->call(fn () => 1)->yearly(); $schedule->exec('hidden')->environments('staging');""")
    assert said(lines, Say.TASK, "name") == [
        *("report:send daily", "report:send daily #2", "pg_dump shop (Backup)", "command", "Cleaner@run"),
        "closure at routes/schedule.php:5",
    ]


def test_a_name_has_no_date_so_that_a_failure_outlasts_its_minute(tick):
    lines, _ = tick("""$schedule->exec('tar czf /backups/' . date('Y-m-d_H') . '.tgz storage')->yearly();
        $schedule->command('report:send', [1001, date('H:i')])->yearly();
        $schedule->exec('sync ' . time())->yearly();""")
    assert said(lines, Say.TASK, "name") == ["tar czf", "report:send 1001", "sync"]


def test_no_name_keeps_a_task_from_running(tick):
    names = "foreach (['Sync', 'Sync', 'Sync #2'] as $name) { $schedule->call(fn () => 1)->name($name); }"
    _, runs = tick(f"{names} $schedule->exec('true ' . str_repeat('a', 90000));")
    assert [end["status"] for [end] in runs.values()] == [0] * 4


def test_a_message_does_not_quote_the_command(tick):
    _, runs = tick("""$task = $schedule->exec('sync --token=s3cret');
        $task->before(fn () => throw new RuntimeException("The command $task->command failed."));""")
    assert said(runs["sync"], Say.EXIT, "message") == ["The command sync failed."]


@pytest.mark.parametrize(
    ("command", "status"), [("true && exit 0", 0), ("exec true", 0), ("set -e; false", 1), ("cd / && false", 1)]
)
def test_a_background_task_ends_whatever_it_does_to_its_shell(tick, app, command, status):
    _, runs = tick(f"$schedule->exec('{command}')->runInBackground()->after(fn () => touch('after'));")
    assert ([said(lines, Say.EXIT, "status") for lines in runs.values()], (app / "after").exists()) == (
        [[status]],
        True,
    )


def test_a_background_task_is_run_as_its_callback_has_changed_it(tick, app):
    tick("$task = $schedule->exec('echo hi')->runInBackground(); $task->before(fn () => $task->sendOutputTo('own'));")
    assert (app / "own").read_text() == "hi\n"


@pytest.mark.parametrize("function", ["putenv", "escapeshellarg"])
def test_a_tick_needs_no_function_that_hosts_disable(tick, function):
    _, runs = tick("$schedule->exec('true')->runInBackground();", ini=["-d", f"disable_functions={function}"])
    assert said(runs["true"], Say.EXIT, "status") == [0]


def test_a_listener_of_the_app_that_returns_false_hides_no_run(tick):
    _, runs = tick("""foreach (['Starting', 'Finished', 'Failed'] as $what) {
            app('events')->listen('Illuminate\\Console\\Events\\ScheduledTask' . $what, fn () => false);
        }
        $schedule->exec('true'); $schedule->call(fn () => throw new LogicException)->name('throws');""")
    assert {name: said(own, Say.EXIT, "status") for name, own in runs.items()} == {"true": [0], "throws": [1]}


def test_a_slow_boot_runs_its_own_minute_and_not_the_next(tick):
    minute = minute_of(time.time()) - 300
    own = f"$schedule->exec('true')->timezone('UTC')->cron('{time.gmtime(minute).tm_min} * * * *');"
    later = f"$schedule->exec('false')->timezone('UTC')->cron('{time.gmtime().tm_min} * * * *');"
    assert list(tick(own + later, minute=minute)[1]) == ["true"]


@pytest.mark.parametrize("fault", ["cron('61 * * * *')", "cron('daily')", "timezone('Mars/Olympus')"])
def test_a_bad_task_stops_no_other(tick, fault):
    assert list(tick(f"$schedule->exec('false')->{fault}; $schedule->exec('true');")[1]) == ["true"]


def test_a_condition_that_throws_fails_its_task_and_the_next_has_no_turn(tick):
    lines, runs = tick("$schedule->exec('false')->when(fn () => throw new LogicException); $schedule->exec('true');")
    assert {name: end["exception"] for name, [end] in runs.items()} == {"false": "LogicException"}
    assert (len(said(lines, Say.REACHED, "key")), said(lines, Say.DONE, "say")) == (1, [])


def test_only_a_task_that_would_certainly_have_run_in_a_gap_is_missed(tick):
    due = minute_of(time.time()) - 600
    task = f"$schedule->exec('true')->timezone('UTC')->cron('{time.gmtime(due).tm_min} * * * *')"
    kinds = ["", "->withoutOverlapping()", "->when(true)", "->onOneServer()", "->cron('0 0 30 2 *')"]
    kinds += ["->timezone(new DateTimeZone('UTC'))"]
    lines, _ = tick("".join(f"{task}{kind};" for kind in kinds), covered=due - 120)
    assert said(lines, Say.TASK, "time") == [due, due, 0, 0, 0, due]


@pytest.mark.parametrize(
    ("holder", "is_freed"),
    [
        (f"{OWNER}gone.task", True),
        (f"{OWNER}dead.task", True),
        (f"{OWNER}live.task", False),
        ("queue-workers:another-host:gone.task", False),
        ("1", False),
    ],
)
def test_only_a_dead_run_of_this_host_loses_its_mutex(tick, app, holder, is_freed):
    (app / "records/dead.task").touch()
    with open(app / "records/live.task", "w") as live:
        fcntl.flock(live, fcntl.LOCK_SH)
        lines, _ = tick(f"cache()->put('{MUTEX}', '{holder}'); {ALONE}")
    assert ((app / "ran").exists(), said(lines, Say.MUTEX, "holder")) == (is_freed, ["" if is_freed else holder])


def test_a_sweep_frees_a_mutex_and_runs_nothing(tick, app):
    tell = f"register_shutdown_function(fn () => cache()->has('{MUTEX}') || touch('freed'));"
    tick(f"cache()->put('{MUTEX}', '{OWNER}gone.task'); {tell} {ALONE}", "--partial", kind="sweep", sweep=True)
    assert ((app / "freed").exists(), (app / "ran").exists()) == (True, False)


@pytest.mark.parametrize(("options", "kind"), [([], "minute"), (["--partial"], "repeats")])
def test_an_unknown_schedule_runs_as_under_cron_and_only_once(tick, app, options, kind):
    own = "app()->singleton(Illuminate\\Console\\Scheduling\\Schedule::class, function () {"
    own += (
        f"$schedule = new class extends Illuminate\\Console\\Scheduling\\Schedule {{}}; {ALONE} return $schedule; }});"
    )
    (app / "routes/console.php").write_text(f"<?php {own}")
    lines, _ = tick("", *options, kind=kind)
    assert (lines, (app / "ran").exists()) == ([], kind == "minute")
