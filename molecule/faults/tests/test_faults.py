"""The short form of the fault run; outages; and what systemd does at a stop."""

import time

from harness import wait_for
from harness.faults import APP, DRIVERS, ENV, FaultRun, Tally, variables


def running(server):
    return {process.state for process in server.processes().values()} == {"RUNNING"}


def test_no_job_is_lost_cut_short_repeated_or_interrupted(server):
    assert FaultRun(server, batch=20, slow=8).run() == dict.fromkeys(DRIVERS, Tally(182, 0, 0, 0, 0))


def test_workers_heal_after_an_outage_that_lasts_through_a_boot(new_server):
    server = new_server()
    run = FaultRun(server, batch=10, slow=1, env={**ENV, "CACHE_STORE": "redis"}, processes=2)
    run.load()
    server.sh(f"systemctl disable {server.store}")
    server.reboot()
    time.sleep(20)  # with Supervisor's default retries, workers are FATAL after 7 s
    assert "FATAL" not in {process.state for process in server.processes().values()}
    starts = server.sh("journalctl -b -u supervisor | grep -c \"spawned: 'shop-redis_00'\"").stdout
    assert int(starts) <= 12  # no hot loop
    server.sh(f"systemctl start {server.store}")
    assert run.tally() == dict.fromkeys(DRIVERS, Tally(16, 0, 0, 0, 0))
    wait_for(lambda: running(server), 60)


def test_the_drop_in_restarts_nothing_and_drains_all_groups_together(new_server, tmp_path):
    server = new_server()
    server.deploy(APP)
    server.write("/etc/supervisor/conf.d/other.conf", "[program:other]\ncommand=/bin/sleep 1000\n")
    server.sh("apt-get install -y supervisor; systemctl start supervisor")
    wait_for(lambda: running(server), 30)
    other = server.processes()["other"]
    (tmp_path / "play.yml").write_text(
        "- {hosts: all, become: true, gather_facts: false, roles: [stoker.laravel.supervisor]}"
    )
    assert [server.play(tmp_path / "play.yml").ok().changed for _ in range(2)] == [1, 0]
    assert server.processes()["other"] == other
    limits = server.sh("grep 'open files' /proc/$(supervisorctl pid)/limits").stdout.split()
    assert int(limits[3]) >= min(65536, int(limits[4]))
    unit = server.sh("systemctl show supervisor -p TimeoutStopUSec,KillMode").stdout
    assert {"TimeoutStopUSec=infinity", "KillMode=process"} <= set(unit.split())
    assert f"{server.store}.service" in server.sh("systemctl show queue-workers-drain -p After --value").stdout.split()

    server.play("site.yml", variables(processes=1)).ok()
    jobs = [job for driver in DRIVERS for job in server.dispatch(APP, seconds=-1, connection=driver)]
    server.wait_for_jobs(APP, jobs, "start")
    server.sh("systemctl stop --no-block supervisor")
    wait_for(lambda: [p.state for name, p in server.processes().items() if name != "other"] == ["STOPPING"] * 2, 30)
    server.sh(f"cd /srv/{APP}/shared/storage; touch open-{jobs[0]} open-{jobs[1]}; systemctl stop supervisor")
    assert [server.ledger(APP).events(job) for job in jobs] == [["start", "end"]] * 2
    assert server.sh(f"pgrep -u {APP}", check=False).stdout == ""
    assert server.sh("systemctl show supervisor -p Result").stdout.strip() == "Result=success"
