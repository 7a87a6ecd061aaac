"""The apps of one test module on a server, and short ways to work with them."""

import contextlib
import json
import signal
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.paths import HOST
from harness.server import Server
from harness.waiting import wait_for

APP = HOST / "guard-app"  # laid over the fixture app
FILES = {str(path.relative_to(APP)): path.read_text() for path in APP.rglob("*.php")}
RECORDS = "/run/queue-workers-records"
WATCHDOG = "queue-workers-watchdog"
GUARD_ERROR = "queue-workers guard:"
BOOT = """<?php use Illuminate\\Support\\Facades\\DB; require 'vendor/autoload.php';
(require 'bootstrap/app.php')->make(Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();"""
DRIVERS = ("database", "redis")

# The shortest chain that validation passes with Horizon's sleep of 3 s.
RETRY_AFTER = 9
SHORT_ENV = {"DB_QUEUE_RETRY_AFTER": RETRY_AFTER, "REDIS_QUEUE_RETRY_AFTER": RETRY_AFTER, "HORIZON_TIMEOUT": 4}
SHORT = {"timeout": 4, "stopwaitsecs": 14, "tries": 1}


def worker(name, **settings):
    return {"name": name, "connection": name, "processes": 1, "sleep": 0.3, **settings}


def together(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


class Apps:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.apps: dict[str, dict] = {}

    @property
    def variables(self):
        return {"queue_workers_apps": list(self.apps.values())}

    def add(self, name, env=None, files=None, **settings):
        self.apps[name] = {"name": name, "path": f"/srv/{name}/current", "scheduler": False, **settings}
        self.deploy(name, {"HORIZON_BALANCE": "simple", **(env or {})}, files)

    def deploy(self, name, env=None, files=None):
        release = self.server.deploy(name, env=env, horizon=self.apps[name].get("horizon", False), activate=False)
        script = "import json, sys\nfor name, text in json.load(sys.stdin).items(): open(name, 'w').write(text)"
        self.server.sh(f'cd {release}; python3 -c "{script}"', stdin=json.dumps(FILES | (files or {})).encode())
        self.server.activate(name, release)
        return release

    def start(self, playbook, *only, **variables):
        selection = {"queue_workers_only": list(only)}
        return self.server.start_play(f"stoker.laravel.{playbook}", self.variables | selection | variables)

    def play(self, playbook, *only, **variables):
        return self.start(playbook, *only, **variables).wait()

    def findings(self, *only):
        """The text of what `status` finds, by app and id."""
        with tempfile.NamedTemporaryFile("r") as file:
            output = self.play("status", *only, queue_status_report=file.name).output
            text = Path(file.name).read_text()
        assert text, output
        found, host = {}, json.loads(text)["hosts"]["server"]
        assert not host["error"], output
        for app in host["apps"]:
            texts = found[app["name"]] = {}
            for finding in app["findings"]:
                texts[finding["id"]] = texts.get(finding["id"], "") + " ".join(map(str, finding.values())) + "\n"
        return found

    def running(self, app, job="WaitingJob", **options):
        """Dispatch a job, and wait for its start."""
        [started] = self.server.dispatch(app, job=job, **options)
        self.server.wait_for_jobs(app, [started], "start")
        return started

    def finish(self, app, *jobs):
        """Let waiting jobs end, and return the ledger once they have."""
        self.server.sh(f"cd /srv/{app}/shared/storage; touch {' '.join(f'open-{job}' for job in jobs)}")
        return self.server.wait_for_jobs(app, jobs)

    def pids(self, app, job, event="start"):
        return [entry.pid for entry in self.server.ledger(app) if (entry.id, entry.event) == (job, event)]

    def lives(self, pid):
        return self.server.sh(f"grep -q '^State:.[^Z]' /proc/{pid}/status", check=False).rc == 0

    def wait_for_stop_request(self, app, job):
        """Until the job's worker has a stop pending, or the job has noticed one."""
        [pid] = self.pids(app, job)

        def asked():
            pending = self.server.sh(f"awk '/^ShdPnd/ {{print $2}}' /proc/{pid}/status", check=False).stdout
            noticed = set(self.server.ledger(app).events(job)) - {"start", "gate", "end"}
            is_pending = int(pending or "0", 16) >> (signal.SIGWINCH - 1) & 1
            return is_pending or noticed or self.server.exists(f"{RECORDS}/{app}/{pid}.stop")

        wait_for(asked, 120, "a request to stop")

    def set_limit(self, app, job, seconds):
        """Change a running job's limit, so that the test decides when the watchdog finds it overdue."""
        [pid] = self.pids(app, job)
        record = json.loads(self.server.read(f"{RECORDS}/{app}/{pid}")[:2048]) | {"limit": seconds}
        text = json.dumps(record, separators=(",", ":")).encode().ljust(2048)
        self.server.sh(f"dd of={RECORDS}/{app}/{pid} conv=notrunc", user=app, stdin=text)

    def failed(self, app):
        """The payloads and exceptions in failed_jobs."""
        query = "select payload, substr(exception, 1, 200) from failed_jobs"
        script = f"import sqlite3; print(*sqlite3.connect('database.sqlite', 60).execute('{query}'), sep=chr(10))"
        return self.server.sh(f'cd /srv/{app}/shared/storage; python3 -c "{script}"', user=app).stdout

    def php(self, app, code):
        """What some PHP prints in the booted app."""
        return self.server.sh(f"cd /srv/{app}/current; php", user=app, stdin=f"{BOOT} {code}".encode()).stdout

    def describe(self, app):
        """What its workers do and what its jobs last did, for the message of a test that fails."""
        script = (
            f"cat /proc/uptime; cd {RECORDS}/{app}; grep -saH '\"job\":' [0-9]* | cut -c1-200; pgrep -u {app} | xargs;"
            f" tail -n 8 /srv/{app}/shared/storage/ledger.jsonl; journalctl -qn 5 -u {WATCHDOG}"
        )
        return self.server.sh(script, check=False).stdout

    def log(self, app):
        return self.server.sh(f"cat /var/log/queue-workers/{app}/*.log", check=False).stdout


@contextlib.contextmanager
def apps_on(server: Server) -> Iterator[Apps]:
    apps = Apps(server)
    yield apps
    logs = "".join(map(apps.log, apps.apps))
    for app in apps.apps.values():
        server.sh(
            f"cd /srv/{app['name']}/shared/storage; jobs=$(cut -d'\"' -f8 ledger.jsonl | sort -u);"
            " for job in $jobs; do touch open-$job; done"
        )
        app["state"] = "absent"
    apps.play("site").ok()
    complaints = [line for line in logs.splitlines() if GUARD_ERROR in line]
    assert not complaints, complaints
