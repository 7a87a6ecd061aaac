"""What a deploy script calls, and what a person types."""

import json
import shlex

from harness import wait_for
from harness.gate import Gate

LOG = "/var/log/queue-workers/shop/shop-worker_00.log"


def workers(command, name="shop"):
    return command.json(f"status {name}", rc=None)["apps"][0]["processes"]


def test_status_shows_a_worker_and_its_job_and_boots_only_when_it_must(server, root, owner):
    gate = Gate(server, "shop")
    [pid] = [entry.pid for entry in server.ledger("shop") if entry.id == gate.job]
    [worker] = workers(owner)
    assert (worker["pid"], worker["release"]) == (pid, "/srv/shop/releases/1")
    assert [job["name"] for job in worker["jobs"]] == ["App\\Jobs\\LedgerJob"]
    assert worker["memory_bytes"] > 1 << 20
    assert worker["cpu_percent"] is not None
    [row] = [line.split() for line in root("status").stdout.splitlines() if line.startswith("shop-worker_00")]
    assert (row[2], "App\\Jobs\\LedgerJob" in row) == (str(pid), True)
    gate.open()
    wait_for(
        lambda: owner.json("status", rc=None)["apps"][0]["evidence"]["boot_seconds"] > 1, what="a report that was kept"
    )


def test_a_kept_report_hides_no_change(server, root, owner):
    owner("status")
    server.sh("supervisorctl stop 'shop-worker:*'")
    assert "[process-down]" in owner("status", rc=1).stdout
    owner("restart shop")
    owner("status")
    server.artisan("shop", "down")
    assert "[maintenance-mode]" in owner("status", rc=1).stdout
    server.artisan("shop", "up")
    root("status shop")
    server.dispatch("shop", queue="stray")  # only a boot shows this
    assert "[queue-unpolled]" in root("status shop --fresh").stdout
    server.artisan("shop", "queue:clear", "--queue=stray", "--force")


def test_a_deploy_is_validated_and_its_restart_waits_for_the_job(server, operator):
    bad = server.deploy("shop", files={"routes/console.php": "<?php broken("}, activate=False)
    assert "Refused: 1 error (boot-failed)" in operator(f"validate shop {bad}", rc=1).stderr
    release = server.deploy("shop", activate=False)
    server.sh("cd /srv/shop/releases; queue-workers validate shop " + release.rpartition("/")[2], user="deploy")
    gate = Gate(server, "shop")
    server.activate("shop", release)
    restart = operator.start("restart shop")
    restart.wait_for("waiting: ")
    assert restart.rc is None
    gate.open()
    assert restart.wait() == 0, restart.output
    assert gate.events() == ["start", "end"]
    assert [(each["release"], each["guarded"]) for each in workers(operator)] == [(release, True)]
    log = server.read("/var/log/queue-workers/shop/shop.commands.log")
    assert f"deploy failed: validate shop {bad}\n" in log
    assert log.index("deploy asked: restart shop") < log.index("deploy succeeded: restart shop")


def test_a_failed_job_is_found_told_and_retried(server, owner):
    [job] = server.dispatch("shop", throw=True)
    [attempt] = wait_for(lambda: owner.json("jobs shop --outcome failed --since 1h")["attempts"])
    assert f"Job {job} was told to fail" in owner(f"job shop {attempt['uuid']}").stdout
    owner("job shop 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d", rc=1)
    [failed] = owner.json("failed shop")["apps"][0]["jobs"]
    assert failed["uuid"] == attempt["uuid"]
    assert "Say which jobs" in owner("retry shop", rc=1).stderr
    assert "--since is 'yesterday'" in owner("retry shop --since yesterday", rc=1).stderr
    assert "Did you mean App\\Jobs\\LedgerJob?" in owner("retry shop --class LedgerJbo", rc=1).stderr
    assert server.ledger("shop").events(job).count("start") == 1
    assert owner("retry shop --class LedgerJob").stdout == "shop: retried 1 failed job\n"
    wait_for(lambda: server.ledger("shop").events(job).count("start") == 2)


def test_logs_are_followed_through_a_rotation_and_a_restart(server, owner):
    server.sh(f"printf 'earlier \\033]0;title\\007 hunter2-of-shop\\n' >> {LOG}")
    following = owner.start("logs shop-worker -f")
    following.wait_for("shop-worker_00 | earlier")
    server.sh(f"echo last-before >> {LOG}; head -c 1100000 /dev/zero | tr '\\0' '\\n' >> {LOG}")
    owner("restart shop-worker")  # Supervisor rotates the log at its next line
    [job] = server.dispatch("shop")
    server.wait_for_jobs("shop", [job])
    # It does not append to a log that it has rotated, so a later line of the worker would overwrite the test's.
    since = f"test -e {LOG}.1 -a -e {LOG} && cat {LOG}.1 {LOG} | sed -n '/last-before/,$p'"
    wait_for(lambda: server.sh(f"{since} | grep -E 'DONE|Processed'", check=False).stdout, what="the job's last line")
    server.sh(f"echo first-after >> {LOG}")
    following.wait_for("first-after")
    following.kill()
    output = following.output
    assert output.count("last-before") == 1
    assert not {"\033", "\007"} & set(output)
    assert "hunter2" not in output
    wait_for(lambda: int(server.sh("pgrep -cf 'command.[l]istener'").stdout) == 1, what="the end of what served it")


def test_a_pause_by_an_operator_is_announced(operator, receiver):
    operator("pause shop")
    assert [each["state"] for each in workers(operator)] == ["PAUSED"]
    operator("resume shop")
    assert workers(operator)[0]["pid"]
    wait_for(lambda: any("deploy is pausing shop" in text for text in receiver.texts("alerts")), 180)


def test_root_scales_silences_and_drains(root, owner):
    [stays] = workers(root)
    root("scale shop-worker 2 --for 1h")
    root("silence shop --for 1h")
    [app] = owner.json("status shop", rc=None)["apps"]
    assert {"scaled", "alerts-silenced"} <= {each["id"] for each in app["findings"]}
    pids = [each["pid"] for each in app["processes"]]
    assert (len(set(pids) - {None}), stays["pid"] in pids) == (2, True)
    root("scale shop-worker 1")
    root("silence shop --for 0s")
    root("drain")
    assert "only root" in owner("resume shop", rc=1).stderr
    owner("restart shop")
    assert {each["pid"] for name in ("shop", "blog") for each in workers(root, name)} == {None}
    root("resume")
    assert workers(root, "blog")[0]["pid"]


def test_colour_is_only_for_a_terminal(server, root):
    on_terminal = "import pty; pty.spawn(['queue-workers', 'status', 'blog'])"
    assert "\033[32mhealthy" in server.sh(f"TERM=xterm python3 -c {shlex.quote(on_terminal)}").stdout
    assert "\033" not in root("status blog").stdout
    assert json.loads(root("status blgo --json", rc=1).stdout)["error"].count("Did you mean 'blog'?") == 1


def test_bash_completes_only_ones_own_names(server):
    script = ". /usr/local/share/bash-completion/completions/queue-workers; COMP_WORDS=(queue-workers restart '');"
    script += 'COMP_CWORD=2; _queue_workers; echo "${COMPREPLY[@]}"'
    assert server.sh(script, user="blog").stdout == "blog blog-worker\n"
