"""Refused, nothing written; and the first run on a bare server."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness.paths import ROOT, TOOLS

SHOP = {"name": "shop", "path": "/srv/shop/current"}
LONG = {"name": "long", "connection": "database-long", "timeout": 900, "retry_after": 960, "stopwaitsecs": 930}
LOGIN_RECORDS = ("/var/lib/systemd/", "/var/lib/wtmpdb/", "/var/lib/lastlog/")


def state(server):
    folders = "/etc /usr/local /var/lib /home /var/log/queue-workers /run/queue-workers"
    files = server.sh(f"find {folders} -type f -printf '%p %s %T@\\n'", check=False).stdout.splitlines()
    return sorted(file for file in files if not file.startswith(LOGIN_RECORDS) and ".tick " not in file)


@pytest.fixture
def untouched(server):
    server.play("stoker.laravel.validate", {"queue_workers_apps": []}).ok()  # a first login leaves its own traces
    before = state(server)
    yield server
    assert state(server) == before


@pytest.mark.parametrize(
    ("app", "words"),
    [
        ({"workers": [{"timeout": 90}]}, ["timeout 90 s is not 5 s below retry_after 90 s", "read from the app"]),
        ({"user": "toor"}, ["[root-user]"]),
        ({"user": "www"}, ["[user-missing]", "storage belongs to 'shop'"]),
        ({"log_dir": "/srv/shop/shared/storage/logs"}, ["[log-folder]"]),
    ],
)
def test_an_unsafe_app_is_refused(untouched, app, words):
    apps = [{"name": "new", "path": "/srv/new/current"}, {**SHOP, **app}]
    result = untouched.play("site.yml", {"queue_workers_apps": apps})
    assert result.rc == 2
    assert [word for word in words if word not in result.output] == []


def test_a_short_stopwaitsecs_is_a_warning_unless_strict(untouched):
    variables = {"queue_workers_apps": [{**SHOP, "workers": [LONG]}]}
    output = untouched.play("stoker.laravel.validate", variables).ok().output
    assert "warning: shop-long: stopwaitsecs 930 s" in output
    assert "shop-long: 900 < 960 < 930" in output
    strict = untouched.play("site.yml", {**variables, "queue_workers_strict": True})
    assert strict.rc == 2
    assert "error: shop-long: stopwaitsecs 930 s" in strict.output


def test_bad_input_comes_in_one_block(untouched):
    app = {"name": "a b", "path": "srv", "environment": "KEY=s3cret", "umask": "775"}
    app["workers"] = [{"timout": 5, "processes": -1, "max_memory": 100}]
    result = untouched.play("site.yml", {"queue_workers_apps": [app], "queue_workers_margin": "wide"}, "-vvv")
    assert result.rc == 2
    assert "The variables have 8 problems" in result.output
    assert 'write "002"' in result.output.replace("\\", "")
    assert "max_memory must be above memory, which is 128 by default" in result.output
    assert "Did you mean 'timeout'?" in result.output
    assert "Traceback" not in result.output
    assert "s3cret" not in result.output


def test_no_host_with_apps_is_an_error(untouched):
    result = untouched.play("site.yml")
    assert result.rc == 2
    assert "No host has queue_workers_apps" in result.output
    assert "Origin:" not in result.output


def test_an_empty_inventory_is_an_error():
    command = [TOOLS / "ansible-playbook", "site.yml", "-i", ",", "-e", json.dumps({"queue_workers_apps": [SHOP]})]
    env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    done = subprocess.run(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert done.returncode == 2
    assert b"Name an inventory with -i" in done.stdout


def test_validate_without_inspection_opens_no_connection(untouched):
    variables = {"queue_workers_apps": [SHOP], "queue_workers_inspect": False}
    result = untouched.play("stoker.laravel.validate", variables, "-e", "ansible_ssh_executable=/bin/false").ok()
    assert "[retry-after-assumed]" in result.output


def test_vaulted_templated_and_quoted_values_work(untouched, tmp_path):
    (tmp_path / "password").write_text("test")
    vault = ["--vault-password-file", str(tmp_path / "password")]
    command = [TOOLS / "ansible-vault", "encrypt_string", *vault, "70"]
    vaulted = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=True).stdout
    text = f"""\ufeffbase: /srv/shop
queue_workers_apps:
  name: shop
  path: "{{{{ base }}}}/current/"
  scheduler: "no"
  environment:
  workers:
   - longest_job: "{{{{ 6 * 10 }}}}"
     processes: "3"
     timeout: {vaulted}
""".replace("\n", "\r\n")
    output = untouched.play("stoker.laravel.validate", text, *vault).ok().output
    assert "shop-worker: 60 < 70 < 90 < 120" in output.replace("$REDACTED$", "70")  # from ansible-core 2.22


def test_check_mode_on_a_bare_server_tells_the_whole_plan(untouched):
    variables = {"queue_workers_apps": [SHOP, {"name": "new", "path": "/srv/new/current"}]}
    result = untouched.play("site.yml", variables, "--check", "--diff").ok()
    assert result.changed == 2  # Supervisor, and the programs
    assert result.output.count("would start supervisor") == 1
    for words in ("would install supervisor", "would create the user new", "+[program:shop-worker]"):
        assert words in result.output
    assert "would write /usr/local/lib/queue-workers/launch\n" in result.output
    shown = {line.split()[2] for line in result.output.splitlines() if line.startswith("+++ after")}
    assert shown == {f"/etc/supervisor/conf.d/{app}-worker.conf" for app in ("shop", "new")}


UNSAFE = {"queue_workers_apps": [{**SHOP, "workers": [{"timeout": 90}]}]}
STEPS = ["inspect", "ordering", "rules", "supervisor", "programs", "rollout"]


def test_the_role_lists_its_steps_with_their_tags(server):
    listed = re.findall(r" : (.*)\tTAGS: \[(.*)\]", server.play("site.yml", UNSAFE, "--list-tasks").ok().output)
    assert [tags.split("_")[-1] for _, tags in listed] == [*STEPS, "test"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--tags=queue_workers_supervisor", "[timeout-retry-after]"),
        ("--tags=queue_workers_rollout", "[timeout-retry-after]"),
        ("--skip-tags=queue_workers_inspect", "tagged queue_workers_inspect, has not run"),
        ("--skip-tags=queue_workers_ordering", "tagged queue_workers_ordering, has not run"),
        ("--skip-tags=queue_workers_ordering,queue_workers_rules", "tagged queue_workers_rules, has not run"),
        ("--start-at-task=Template the programs*", "tagged queue_workers_rules, has not run"),
        ("--start-at-task=Write the programs*", "tagged queue_workers_programs, has not run"),
    ],
)
def test_no_choice_of_tasks_gets_past_the_checks(untouched, arguments, words):
    result = untouched.play("site.yml", UNSAFE, arguments)
    assert result.rc == 2
    assert words in result.output


def test_tags_choose_steps(untouched):
    def steps(argument):
        return untouched.play("site.yml", {"queue_workers_apps": [SHOP]}, "--check", argument).output

    assert "Inspect" not in steps("--tags=other")
    output = steps("--tags=queue_workers_supervisor")
    assert ("would install supervisor" in output, "shop-worker.conf" in output) == (True, False)
    assert "Supervisor is not installed" in steps("--skip-tags=queue_workers_supervisor")


def test_without_the_filter_a_bad_ordering_gets_through(untouched, tmp_path):
    for folder in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copytree(ROOT / "collections", tmp_path / "collections", symlinks=True)
    site = shutil.copy(ROOT / "site.yml", tmp_path)
    assert "[timeout-retry-after]" in untouched.play(site, UNSAFE, "--check").output
    step = tmp_path / "roles/queue_workers/tasks/ordering.yml"
    step.write_text(re.sub(r"\{\{.*validate_timeouts.*\}\}", "{{ [] }}", step.read_text(), flags=re.S))
    assert "--timeout=90" in untouched.play(site, UNSAFE, "--check", "--diff").ok().output


def test_another_system_is_refused(new_server):
    server = new_server(systemd=False)
    server.sh("rm /etc/os-release")
    server.write("/etc/os-release", 'NAME="Ubuntu"\nID=ubuntu\nVERSION_ID="20.04"\n')
    result = server.play("site.yml", {"queue_workers_apps": [SHOP]})
    assert result.rc == 2
    assert "Ubuntu 20.04 is not supported" in result.output
    assert not server.exists("/usr/bin/supervisord")


def test_without_systemd_and_with_a_stale_index_then_with_other_peoples_files(new_server):
    server = new_server(systemd=False)
    server.deploy("shop")
    server.make_apt_index_stale()
    variables = {"queue_workers_apps": [SHOP]}
    server.write("/etc/supervisor/conf.d/early.conf", "[program:shop-worker]\ncommand=/bin/true\n")
    assert "early.conf already has a program 'shop-worker'" in server.play("site.yml", variables).output
    assert not server.exists("/etc/supervisor/conf.d/shop-worker.conf")
    server.sh("rm /etc/supervisor/conf.d/early.conf")
    server.play("site.yml", variables).ok()
    server.wait_for(
        lambda: [process.state for process in server.processes().values()] == ["RUNNING"] * 3
    )  # one watchdog
    assert server.play("site.yml", variables).ok().changed == 0

    server.write("/etc/supervisor/conf.d/shop-mail.conf", "; mine\n")
    server.write("/etc/supervisor/conf.d/theirs.conf", "[program:shop-sms]\ncommand=/bin/true\n")
    server.write("/etc/supervisor/conf.d/bad.conf", '[program:bad]\ncommand=/bin/true\nenvironment=A="s3cret%"\n')
    before = state(server)
    result = server.play("site.yml", {"queue_workers_apps": [{**SHOP, "workers": [{"name": "mail"}, {"name": "sms"}]}]})
    assert result.rc == 2
    assert [word in result.output for word in ("[name-clash]", "shop-mail: ", "shop-sms: ")] == [True] * 3
    assert "Supervisor cannot load /etc/supervisor/conf.d/bad.conf" in result.output
    assert "s3cret" not in result.output
    assert state(server) == before

    # A lost log folder keeps supervisord from starting, and is the collection's to fix.
    server.sh("cd /etc/supervisor/conf.d; rm bad.conf theirs.conf; supervisorctl shutdown")
    server.wait_for(lambda: server.sh("pgrep supervisord", check=False).rc, 30)
    server.sh("rm -r /var/log/queue-workers")
    server.play("site.yml", variables).ok()
    server.wait_for(
        lambda: [process.state for process in server.processes().values()] == ["RUNNING"] * 3
    )  # one watchdog
