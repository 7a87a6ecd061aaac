"""One server's life with sudo-rs, rust-coreutils and needrestart. Each test goes on from the one before it."""

import json
import time

import pytest

from harness import Server, ubuntu, wait_for
from harness.gate import Gate

SECRET = "p@ss/w0rd&größe"
QUEUES = ["default", *(f"notifications-of-the-customers-in-region-{number}" for number in range(32))]
LOG = "/var/log/queue-workers/shop/shop.scheduler.log"
LOCKS = ("/var/lib/dpkg/lock-frontend", "/var/lib/apt/lists/lock", "/var/cache/apt/archives/lock")

# Holds apt's locks as a first boot does, and lets go of each once apt has failed on it.
HOLD_LOCKS = """
import fcntl, os, sys, time
held = {path: open(path, "w") for path in sys.argv[1:]}
for file in held.values():
    fcntl.lockf(file, fcntl.LOCK_EX)
open("/run/apt-errors", "a").close()
for path, file in held.items():
    while f"Could not get lock {path}" not in open("/run/apt-errors").read():
        time.sleep(0.1)
    file.close()
"""
NOTING_APT = '#!/bin/bash\n/usr/bin/apt-get "$@" 2> >(tee -a /run/apt-errors >&2)\n'
FRANKENPHP_STAND_IN = """#!/bin/sh
# Like `frankenphp php-cli`, this takes no option and no script on standard input.
[ -f "$1" ] || exit 1
exec /usr/bin/php "$@"
"""
# Stands in for a newer Python, on which the package's Supervisor cannot be imported.
OTHER_PYTHON = """
mkdir -p /opt/other/bin
cp -L /usr/bin/python3 /opt/other/bin/python3
echo 'home = /usr/bin' > /opt/other/pyvenv.cfg
site=$(/opt/other/bin/python3 -c 'import site; print(site.getsitepackages()[0])')
mkdir -p "$site"
echo 'raise ImportError("ImpImporter")' > "$site/supervisor.py"
"""


def variables(tries=3, **more):
    worker = {"processes": 1, "queue": QUEUES, "sleep": 0.2, "tries": tries}
    app = {"name": "shop", "path": "/srv/shop/current", "workers": [worker], "environment": {"TOKEN": SECRET}}
    tasks = {"scheduler": True, "monitor": True, "max_queue_size": 50, "log_max_size": "1KB"}
    return {"queue_workers_apps": [app | tasks | more], "ansible_python_interpreter": "/opt/other/bin/python3"}


@pytest.fixture(scope="module")
def likeness():
    with Server.start("forky", docker_options=ubuntu.DOCKER_OPTIONS) as server:
        server.deploy("shop", env={"QUEUE_CONNECTION": "redis"})
        ubuntu.imitate(server)
        server.sh(OTHER_PYTHON)
        mint = 'NAME="Linux Mint"\nID=linuxmint\nID_LIKE="ubuntu debian"\nVERSION_ID="22.1"\nUBUNTU_CODENAME=noble\n'
        server.write("/etc/os-release", mint)
        yield server


def changes_begun(server):
    return len(server.sh("ls /run/queue-workers/runs/*.alive").stdout.split())


def worker_pid(server):
    return server.processes()["shop-worker:shop-worker_00"].pid


def test_a_first_boot_with_apts_locks_held_and_its_lists_empty(likeness):
    assert "sudo-rs" in likeness.sh("sudo --version 2>&1").stdout
    assert "uutils" in likeness.sh("/bin/sleep --version").stdout
    likeness.write("/usr/local/bin/apt-get", NOTING_APT, mode="755")
    likeness.write("/run/hold.py", HOLD_LOCKS)
    likeness.sh(f"rm -r /var/lib/apt/lists/*; systemd-run --unit=first-boot python3 /run/hold.py {' '.join(LOCKS)}")
    wait_for(lambda: likeness.exists("/run/apt-errors"))

    run = likeness.play("site.yml", variables(), "--diff", "-vvvv").ok()
    assert "w0rd" not in run.output
    assert all(lock in likeness.read("/run/apt-errors") for lock in LOCKS)
    likeness.sh(f"seq 1000 >> {LOG}")
    [job] = likeness.dispatch("shop")
    assert likeness.wait_for_jobs("shop", [job]).events(job) == ["start", "end"]
    assert likeness.play("site.yml", variables()).ok().changed == 0


def test_a_change_to_a_php_that_needs_a_file_and_a_restart_let_the_job_finish(likeness):
    likeness.write("/usr/local/bin/php-cli", FRANKENPHP_STAND_IN, mode="755")
    for playbook in ("site.yml", "stoker.laravel.restart"):
        before, gate = worker_pid(likeness), Gate(likeness, "shop")
        earlier = changes_begun(likeness)
        run = likeness.start_play(playbook, variables(tries=4, php="php-cli"))
        wait_for(lambda run=run, earlier=earlier: changes_begun(likeness) > earlier or not run.running, 60)
        time.sleep(2)  # for the request to stop to reach the worker inside its job
        gate.open()
        assert run.wait().ok().changed == 1
        assert gate.events() == ["start", "end"]
        assert worker_pid(likeness) != before
    assert likeness.sh("ls /run/queue-workers-*.php", check=False).stdout == ""


def test_failed_jobs_with_encoded_secrets_and_odd_payloads(likeness):
    payloads = [{"displayName": ["x"], "job": "Odd@handle"}, {"displayName": None, "data": "x"}, "text"]
    script = f"""<?php
    require 'vendor/autoload.php';
    (require 'bootstrap/app.php')->make(Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();
    foreach (json_decode('{json.dumps(payloads)}') as $uuid => $payload) {{
        $forms = array_map(fn ($encode) => $encode('{SECRET}'), ['json_encode', 'urlencode', 'base64_encode', 'e']);
        $row = ['connection' => 'redis', 'queue' => 'default', 'payload' => json_encode($payload)];
        app('db')->table('failed_jobs')->insert($row + ['uuid' => $uuid, 'exception' => implode(' ', $forms)]);
    }}"""
    likeness.sh("cd /srv/shop/current; php", user="shop", stdin=script.encode())
    output = likeness.play("stoker.laravel.failed_jobs", variables(), "-vvvv").ok().output
    assert "shop: 3 failed jobs" in output
    assert "Odd@handle" in output
    assert '"********" ******** ******** ********' in output
    assert "w0rd" not in output


def test_needrestart_restarts_supervisor_and_the_store_under_a_job(likeness):
    def pid(unit):
        return likeness.sh(f"systemctl show --value -p MainPID {unit}").stdout.strip()

    before = {unit: pid(unit) for unit in ("supervisor", likeness.store)}
    # The test server's ssh.service is masked, and would make systemctl refuse the whole list.
    likeness.write("/etc/needrestart/conf.d/ssh.conf", "$nrconf{override_rc}{qr(^ssh)} = 0;\n")
    gate = Gate(likeness, "shop")
    likeness.sh("libc=$(realpath /usr/lib/*/libc.so.6); cp -a $libc $libc.new; mv $libc.new $libc")
    likeness.sh("systemd-run --unit=upgrade needrestart -l")
    wait_for(lambda: pid(likeness.store) not in ("0", before[likeness.store]), 60, "the store to be back")
    assert gate.events() == ["start"]
    gate.open()
    wait_for(lambda: pid("supervisor") not in ("0", before["supervisor"]), 60, "Supervisor to be back")
    [job] = likeness.dispatch("shop")
    likeness.wait_for_jobs("shop", [job])
    assert gate.events() == ["start", "end"]
    wait_for(lambda: not likeness.sh("valkey-cli --scan --pattern '*:reserved'").stdout.strip(), 30, "no reserved job")


def test_the_scheduler_runs_every_command_and_rotates_the_log(likeness):
    wait_for(lambda: likeness.exists(f"{LOG}.0"), 90, "the rotation")
    expected = ["scheduled commands", *QUEUES]

    def between_rotations(command):
        return wait_for(lambda: not (found := likeness.sh(command, check=False)).rc and found).stdout

    wait_for(lambda: all(text in between_rotations(f"cat {LOG}*") for text in expected), 90, "each command")
    assert between_rotations(f"stat -c %U:%a {LOG} {LOG}.0").split() == ["shop:640"] * 2


def test_a_reboot_lets_the_job_finish(likeness):
    [job] = likeness.dispatch("shop", seconds=3)
    likeness.wait_for_jobs("shop", [job], "start")
    likeness.reboot()
    [later] = likeness.dispatch("shop")
    assert likeness.wait_for_jobs("shop", [later]).events(job) == ["start", "end"]


def test_a_become_password_through_the_original_sudo(likeness):
    """An older ansible-core does not know sudo-rs's prompt. This way works with each."""
    password = ubuntu.require_password(likeness) | {"ansible_become_exe": "sudo.ws"}
    assert likeness.play("site.yml", variables(tries=4, php="php-cli") | password).ok().changed == 0
