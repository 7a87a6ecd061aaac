"""From hand-written programs, through the audit and its YAML, to managed ones. The tests run in order."""

import json
from textwrap import dedent

import pytest
import yaml

from harness.gate import Gate

CONF = "/etc/supervisor/conf.d"
SECRET = "hunter2-f00d"
SHOP, BLOG, API = "/srv/shop/current", "/srv/blog/current", "/srv/api/current"
SOUND = "user=blog\nautorestart=true\nstartretries=100\nstopwaitsecs=630\nautostart=false\n"
USUAL = "user=shop\nautorestart=true\nstopasgroup=true\nkillasgroup=true\nredirect_stderr=true\n"
UNRELATED = "; Not Laravel's.\n[program:clock]\ncommand=/bin/sleep 100000\n"


def write(server, files):
    for name, text in files.items():
        server.write(f"{CONF}/{name}.conf", text)


def audit(server, folder, *arguments):
    """The run, and each program's verdict and findings."""
    variables = {"queue_audit_report": str(folder / "report.json"), "queue_audit_vars_file": str(folder / "apps.yml")}
    run = server.play("stoker.laravel.audit", variables, *arguments)
    programs = json.loads((folder / "report.json").read_text())[server.hostname]["programs"]
    assert run.changed == 0
    return run, {each["name"]: (each["verdict"], {note["id"] for note in each["findings"]}) for each in programs}


def running(server):
    return {name: process.pid for name, process in server.processes().items() if process.state == "RUNNING"}


def load(server, count):
    server.sh("supervisorctl update")
    server.wait_for(lambda: len(running(server)) == count, 60, f"{count} processes")


def test_a_host_with_nothing_to_audit_says_so_and_passes(server, tmp_path):
    assert "Supervisor is not installed" in server.play("stoker.laravel.audit").ok().output
    server.sh("apt-get install -y --no-install-recommends supervisor; systemctl start supervisor")
    server.wait_for(lambda: server.sh("supervisorctl pid", check=False).rc == 0, 60, "Supervisor")
    run, verdicts = audit(server, tmp_path)
    assert "Supervisor has no Laravel workers" in run.ok().output
    assert verdicts == {}


UNIT = f"""\
[Service]
User=shop
WorkingDirectory={SHOP}
EnvironmentFile=/etc/default/side
ExecStart=/usr/bin/php artisan queue:work --queue=side --timeout=${{LIMIT}}
Restart=always
RestartSec=5
"""
SCHEDULE = f"""<?php
$schedule->command('queue:work --stop-when-empty --queue=quick')->yearly();
$schedule->exec('php artisan queue:work --timeout=1800', ['--name' => '{SECRET}'])->yearly()->withoutOverlapping();
"""
OWN_MAIN = f"""\
[supervisord]
logfile=/tmp/own.log
pidfile=/tmp/own.pid
[program:own]
command=php {SHOP}/artisan queue:work
autostart=false
"""


@pytest.fixture
def elsewhere(server):
    """Workers outside the packaged Supervisor."""
    schedule = f"{API}/routes/schedule.php"
    files = {
        "/etc/systemd/system/side@.service": UNIT,
        "/etc/systemd/system/side@.service.d/stop.conf": "[Service]\nKillMode=mixed\nTimeoutStopSec=11min\n",
        "/etc/default/side": f"LIMIT=300\nDB_QUEUE_RETRY_AFTER=200\nTOKEN={SECRET}\n",
        "/etc/cron.d/side": f"0 0 1 1 * api cd {API} && php artisan schedule:run\n",
        "/var/spool/cron/crontabs/shop": f"0 0 1 1 * php {SHOP}/artisan queue:work --max-time=50 --timeout=700\n",
        "/opt/own/main.conf": OWN_MAIN,
    }
    for path, text in files.items():
        server.write(path, text)
    before = server.read(schedule)
    server.write(schedule, SCHEDULE, user="api")
    server.sh("systemctl stop supervisor; systemctl start side@1 side@2")
    server.sh("systemd-run --unit=own --working-directory=/opt/own /usr/bin/supervisord -n -c main.conf")
    server.wait_for(lambda: server.exists("/tmp/own.pid"), 60, "the other supervisord")
    yield
    server.write(schedule, before, user="api")
    server.sh(f"systemctl stop own side@1 side@2; rm {' '.join(files)}; systemctl start supervisor")
    server.wait_for(lambda: server.sh("supervisorctl pid", check=False).rc == 0, 60, "Supervisor")


def test_workers_are_found_wherever_they_are_started(server, tmp_path, elsewhere):
    run, verdicts = audit(server, tmp_path, "-vvv")
    assert "root-user" in verdicts.pop("own")[1]
    assert verdicts == {
        "side@{1,2}.service": ("fail", {"timeout-retry-after"}),
        "/var/spool/cron/crontabs/shop:1": ("fail", {"timeout-retry-after"}),
        f"{API}/routes/schedule.php:2": ("pass", set()),
        f"{API}/routes/schedule.php:3": ("fail", {"timeout-retry-after"}),
    }
    assert "systemctl disable --now side@1.service side@2.service" in (tmp_path / "apps.yml").read_text()

    apps = [{"name": "shop", "path": SHOP}, {"name": "api", "path": API}]
    validated = server.play("stoker.laravel.validate", {"queue_workers_apps": apps}, "-vvv").ok()
    warnings = validated.output.splitlines()
    for name, retry_after in {"side@{1,2}": 200, "crontabs/shop, line 1": 600, "schedule.php, line 3": 600}.items():
        assert any(name in line and f"retry_after {retry_after} s" in line for line in warnings), validated.output
    assert SECRET not in run.output + validated.output


@pytest.fixture
def scratch(server):
    yield
    server.sh(f"rm -f {CONF}/*.conf")


def test_each_program_gets_its_verdict_beside_a_broken_file(server, tmp_path, scratch):
    server.sh(
        dedent(r"""
        cp -aL /srv/blog/current /srv/rooted; chown -R root: /srv/rooted
        printf '#!/bin/sh\nexec php /srv/blog/current/artisan queue:work\n' > /srv/work; chmod +x /srv/work
        for app in /srv/rooted /srv/blog/current; do
            echo 'file_put_contents("/tmp/boots-".posix_geteuid(), "x", FILE_APPEND);' >> $app/routes/console.php
        done
        """)
    )
    work, environment = f"{BLOG}/artisan queue:work", f'DB_QUEUE_RETRY_AFTER="40",TOKEN="{SECRET}"'
    commands = {
        "sound": f"php {work} --timeout 595",
        "slow": f"nice -n 5 php {work} --timeout=600 --queue=slow",
        "own-env": f"env KEY={SECRET} php {work} --queue=own\nenvironment={environment}",
        "no-pcntl": f"php -d disable_functions=pcntl_alarm -d mysqli.default_pw={SECRET} {work}",
        "folded": f"php {work}\n  environment=TOKEN={SECRET}",
        "sqs": f"php {work} sqs",
        "pinned": "php /srv/blog/releases/1/artisan queue:work\nstdout_logfile=/srv/blog/shared/storage/logs/w.log",
        "script": "/srv/work",
    }
    files = {name: f"[program:{name}]\ncommand={command}\n{SOUND}" for name, command in commands.items()}
    files["root"] = f"[program:root]\ncommand=php {work}\n"
    files["rooted"] = "[program:rooted]\ncommand=php /srv/rooted/artisan queue:work\n"
    files["broken"] = f"[program:broken]\ncommand=php {work}\nenvironment=TOKEN={SECRET}%\n"
    write(server, files)
    state = "find /etc/supervisor /var/lib /usr/local /srv -newer /etc/supervisor/conf.d/broken.conf -not -type d"
    run, verdicts = audit(server, tmp_path, "-vvv")

    limit = "systemd-stop-limit"
    defaults = {"root-user", "autorestart", "start-retries", "timeout-stopwaitsecs"}
    assert verdicts == {
        "sound": ("pass", {limit}),
        "slow": ("fail", {limit, "timeout-retry-after"}),
        "own-env": ("fail", {limit, "timeout-retry-after"}),
        "no-pcntl": ("fail", {limit, "php-functions"}),
        "folded": ("fail", {limit, "command-invalid"}),
        "sqs": ("unknown", {limit, "retry-after-undeclared"}),
        "pinned": ("pass", {limit, "release-pinned", "log-writable"}),
        "script": ("unknown", {"command-unreadable"}),
        "root": ("fail", {*defaults, "retry-after-stopwaitsecs"}),
        "rooted": ("fail", {*defaults, "not-booted"}),
        "broken": ("fail", {"supervisor-config"}),
    }
    assert run.rc == 2
    assert SECRET not in run.output + (tmp_path / "report.json").read_text() + (tmp_path / "apps.yml").read_text()
    assert server.sh("cat /tmp/boots-$(id -u blog)").stdout == "xxxx"  # plain, own-env, no-pcntl and pinned
    assert not server.exists("/tmp/boots-0")
    assert "/srv/" not in server.sh(state).stdout


def test_a_failed_adoption_brings_back_the_old_programs_of_that_app_only(server, tmp_path):
    def program(name, app, more="autorestart=true"):
        command = f"php /srv/{app}/current/artisan queue:work --timeout=500 --sleep=1 --queue={name}"
        return f"[program:{name}]\ncommand={command}\nuser={app}\nstopasgroup=true\n{more}\n"

    kept = program("mail", "blog", "autorestart=unexpected") + UNRELATED
    files = {
        "blog-worker": program("blog-worker", "blog") + program("spare", "blog", "autostart=false"),
        "both": f"[group:both]\nprograms=mail,orders,clock\n{program('orders', 'shop')}{kept}",
    }
    write(server, {**files, "deleted": program("deleted", "shop"), "edited": program("edited", "shop")})
    load(server, 6)
    server.sh(f"rm {CONF}/deleted.conf; echo stopwaitsecs=700 >> {CONF}/edited.conf")
    verdicts = audit(server, tmp_path)[1]
    assert {name for name, (_, ids) in verdicts.items() if "running-differs" in ids} == {"edited"}
    assert verdicts["deleted"] == ("unknown", {"file-missing"})
    server.sh(f"rm {CONF}/edited.conf")
    load(server, 4)
    before, gate = running(server), Gate(server, "blog", queue="mail")
    blog = {"name": "blog", "path": BLOG}

    refused = server.play("site.yml", {"queue_workers_apps": [blog]})
    assert refused.rc == 2
    assert "adopt: true" in " ".join(refused.output.split())
    assert running(server) == before

    apps = [{**blog, "adopt": True, "environment": {"BREAK": "1"}}, {"name": "shop", "path": SHOP, "adopt": True}]
    run = server.start_play("site.yml", {"queue_workers_apps": apps})
    server.wait_for(lambda: server.exists("/var/log/queue-workers/blog/blog-worker_00.log"), 90, "the new program")
    server.wait_for(lambda: server.read(f"{CONF}/blog-worker.conf") == files["blog-worker"], 90, "the way back")
    gate.open()
    output = run.wait(120).output
    assert "blog: the previous config was restored" in output
    assert "with the old config too" not in output
    assert gate.events() == ["start", "end"]
    assert server.read(f"{CONF}/both.conf") == f"[group:both]\nprograms=mail,clock\n{kept}"
    new = {"shop-worker:shop-worker_00", "shop-worker:shop-worker_01"}
    assert set(running(server)) == {"blog-worker", "both:mail", "both:clock", *new}
    assert running(server)["both:clock"] == before["both:clock"]
    jobs = server.dispatch("blog", queue="blog-worker") + server.dispatch("blog", queue="mail")
    server.wait_for_jobs("blog", jobs)
    server.play("site.yml", {"queue_workers_apps": [{"name": "shop", "state": "absent"}]}).ok()
    server.sh(f"rm {CONF}/*.conf; supervisorctl update")


def test_an_adoption_killed_on_both_sides_is_completed_by_the_next_run(server):
    work = f"command=php {SHOP}/artisan queue:work --timeout=500 --sleep=1"
    files = {
        "shop-worker": f"[program:shop-worker]\n{work}\n{USUAL}",
        "both": f"[group:both]\nprograms=mail,clock\n[program:mail]\n{work} --queue=mail\n{USUAL}{UNRELATED}",
        "horizon": "[program:horizon]\ncommand=php /srv/api/current/artisan horizon\nuser=api\nstopasgroup=true\n",
    }
    write(server, files)
    load(server, 4)
    clock = running(server)["both:clock"]
    gates = [Gate(server, "shop", child=15), Gate(server, "shop", queue="mail"), Gate(server, "api")]
    apps = [
        {"name": "shop", "path": SHOP, "adopt": True, "workers": [{"queue": "default,mail"}]},
        {"name": "api", "path": "/srv/api/current", "adopt": True, "horizon": True},
    ]

    killed = server.start_play("site.yml", {"queue_workers_apps": apps})
    server.wait_for(lambda: any("handover" in name for name in server.processes()), 90, "the drain")
    killed.kill()
    server.kill_runs()
    run = server.start_play("site.yml", {"queue_workers_apps": apps})
    server.wait_for(lambda: not run.running or "is finishing its job" in run.output, 120, "the drain")
    server.wait_for(lambda: "child-end" in gates[0].events(), 60, "the end of the child")
    assert run.running, run.output
    for gate in gates:
        gate.open()
    run.wait(150).ok()

    assert gates[0].events() == ["start", "child-start", "child-end", "end"]
    assert [gate.events() for gate in gates[1:]] == [["start", "end"]] * 2
    assert {name.partition(":")[0] for name in running(server)} == {"api-horizon", "both", "shop-worker"}
    assert {name: pid for name, pid in running(server).items() if "both" in name} == {"both:clock": clock}
    assert not server.play("site.yml", {"queue_workers_apps": apps}).ok().changed
    server.play("site.yml", {"queue_workers_apps": [{"name": app["name"], "state": "absent"} for app in apps]}).ok()
    server.sh(f"rm {CONF}/*.conf; supervisorctl update")


def test_a_daemon_is_adopted_with_its_controls_once_it_is_declared(server, tmp_path):
    def served():
        return server.sh(f"cat {BLOG}/storage/served", check=False).stdout.split()

    def program(name, command):
        return f"[program:{name}]\ncommand={command}\ndirectory={BLOG}\nuser=blog\nautorestart=true\numask=002\n"

    # A daemon passes once it has lasted 4 s, which a slow boot takes to reach the exit in routes/console.php.
    server.sh(f"""sed -i 's/^<?php/& getenv("BREAK") and exit(1);/' {BLOG}/artisan""")
    command = "sh -c 'nice -n 5 php -d memory_limit=300M artisan serve:port --port=8123; echo ended'"
    write(server, {"port": program("port", command), "clock": program("clock", "php artisan schedule:work")})
    load(server, 2)
    server.wait_for(served, 60, "the daemon")
    clock, [start] = running(server)["clock"], served()
    assert audit(server, tmp_path)[1]["port"] == ("pass", {"wrapper-parent", "start-retries"})
    [app] = yaml.safe_load((tmp_path / "apps.yml").read_text())["queue_workers_apps"]
    app["daemons"] = [daemon for daemon in app["daemons"] if daemon["name"] == "port"]

    failed = server.play("site.yml", {"queue_workers_apps": [{**app, "environment": {"BREAK": "1"}}]})
    assert "blog: the previous config was restored" in failed.output
    server.wait_for(lambda: served() == [start, "end", start], 60, "the old daemon")
    assert "unmanaged-program" not in server.play("site.yml", {"queue_workers_apps": [app]}).ok().output
    server.wait_for(lambda: served()[4:], 60, "the new daemon")
    assert served() == [start, "end", start, "end", start]
    assert set(running(server)) == {"blog-port:blog-port_00", "clock"}
    assert running(server)["clock"] == clock
    server.play("site.yml", {"queue_workers_apps": [{"name": "blog", "state": "absent"}]}).ok()
    server.sh(f"rm {CONF}/*.conf; supervisorctl update")


def test_audit_then_adopt_with_jobs_running_then_audit_clean(server, tmp_path):
    work = "artisan queue:work --timeout=500 --sleep=1"
    mixed = dedent(f"""\
        [group:mixed]
        programs=wrapped,clock

        [program:wrapped]
        command=bash -c "cd {SHOP} && php {work} --queue=wrapped; echo ended"
        """)
    write(
        server,
        {
            "shop-worker": f"[program:shop-worker]\ncommand=php {SHOP}/{work}\nenvironment=TOKEN={SECRET}\n{USUAL}"
            "numprocs=2\nprocess_name=%(program_name)s_%(process_num)02d\n",
            "shop-wrapped": f"{mixed}{USUAL}\n{UNRELATED}",
            "odd": f"[group:odd]\nprograms=once,listen,loop,horizon\n"
            f"[program:once]\ncommand=php {SHOP}/{work} --once --queue=once\nstartsecs=0\n{USUAL}"
            f"[program:listen]\ncommand=php {SHOP}/artisan queue:listen --timeout=500 --queue=listen\n{USUAL}"
            "[program:loop]\nstopasgroup=true\n"
            f"command=su shop -c 'while true; do php {SHOP}/{work} --queue=loop; done'\n",
            "horizon": "[program:horizon]\ncommand=php /srv/api/current/artisan horizon\nuser=api\nstopasgroup=true\n",
        },
    )
    load(server, 8)
    clock = running(server)["mixed:clock"]
    gates = [Gate(server, "shop", child=30), Gate(server, "api")]
    gates += [Gate(server, "shop", queue=queue) for queue in ("wrapped", "once", "listen", "loop")]

    run, verdicts = audit(server, tmp_path)
    assert run.rc == 2
    assert {name: verdict for name, (verdict, _) in verdicts.items()} == dict.fromkeys(
        ("shop-worker", "wrapped", "once", "listen", "loop", "horizon"), "fail"
    )
    assert all({"timeout-stopwaitsecs", "group-term"} <= ids for _, ids in verdicts.values())
    variables = (tmp_path / "apps.yml").read_text()
    assert {app["name"] for app in yaml.safe_load(variables)["queue_workers_apps"]} == {"api", "shop"}
    variables += f"vault_shop_token: {SECRET}\n"

    adoption = server.start_play("site.yml", variables)
    server.wait_for(lambda: not adoption.running or "is finishing its job" in adoption.output, 120, "the drain")
    server.wait_for(lambda: "child-end" in gates[0].events(), 60, "the end of the 30 s child")
    assert adoption.running, adoption.output
    meanwhile = server.dispatch("shop", 3) + [
        job for queue in ("once", "loop") for job in server.dispatch("shop", queue=queue)
    ]
    for gate in gates:
        gate.open()
    assert "supervisorctl update mixed" in adoption.wait(150).ok().output

    assert gates[0].events() == ["start", "child-start", "child-end", "end"]
    assert [gate.events() for gate in gates[1:]] == [["start", "end"]] * 5
    ledger = server.wait_for_jobs("shop", meanwhile)
    assert [ledger.events(job) for job in meanwhile] == [["start", "end"]] * 5
    assert server.read(f"{CONF}/shop-wrapped.conf") == f"[group:mixed]\nprograms=clock\n\n{UNRELATED}"
    assert server.sh(
        "cd /var/lib/queue-workers/adopted; stat -c '%a %n' */etc/supervisor/conf.d/odd.conf"
    ).stdout.startswith("600 ")
    programs = ["api-horizon", "shop-listen", "shop-loop", "shop-once", "shop-worker", "shop-wrapped-2"]
    assert sorted({name.partition(":")[0] for name in server.processes()}) == ["api-horizon", "mixed", *programs[1:]]
    assert running(server)["mixed:clock"] == clock
    assert server.sh("ps -eo stat,args | grep -c '^T'", check=False).stdout == "0\n"

    run, verdicts = audit(server, tmp_path)
    run.ok()
    assert verdicts == {name: ("pass", set()) for name in programs}
    assert not server.play("site.yml", variables).ok().changed
