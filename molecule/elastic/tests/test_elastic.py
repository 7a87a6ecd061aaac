"""A program grows while jobs wait, and shrinks when they do not."""

import re

from harness import wait_for
from harness.gate import Gate


def workers(server, connection=""):
    pattern = f"^/usr/bin/php /srv/shop/.* queue:work {connection or '--'}"
    return set(server.sh(f"pgrep -f '{pattern}'", check=False).stdout.split())


def numbers(variables, least, most):
    variables["queue_workers_apps"][0]["workers"][0].update(processes=least, max_processes=most)
    return variables


def test_a_trickle_wakes_no_spare_and_neither_does_a_failing_store(server):
    before = workers(server)
    for _ in range(3):
        server.wait_for_jobs("shop", server.dispatch("shop", seconds=0.5))
    server.sh(f"systemctl stop {server.store}; sleep 3")
    during = workers(server)
    server.sh(f"systemctl start {server.store}")
    assert len(before) == 1
    assert len(during) <= 1
    assert len({entry.pid for entry in server.ledger("shop")}) == 1


def test_a_burst_wakes_every_spare_and_they_leave_when_idle_but_never_in_a_job(server, variables):
    # The second needs a spare, though no job waited at first.
    gates = [Gate(server, "shop", timeout=600), Gate(server, "shop", timeout=600)]
    jobs = server.dispatch("shop", 12, seconds=0.5) + server.dispatch("shop", 12, seconds=0.5, connection="database")
    ledger = server.wait_for_jobs("shop", jobs)
    assert (len(workers(server)), len(workers(server, "database"))) == (4, 3)
    assert [ledger.events(job) for job in jobs] == [["start", "end"]] * 24
    gates[0].open()
    wait_for(lambda: len(workers(server)) == 2 and len(workers(server, "database")) == 1, 60, "the spares to leave")
    assert re.search(r"shop-worker +spares: 2", server.play("stoker.laravel.status", variables).ok().output)
    gates[1].open()
    assert [server.wait_for_jobs("shop", [gate.job]).events(gate.job) for gate in gates] == [["start", "end"]] * 2


def test_a_change_of_the_numbers_restarts_no_worker_that_stays(server, variables):
    first = server.sh(f"pgrep -P {server.processes()['shop-worker:shop-worker_00'].pid}").stdout.strip()
    server.play("site.yml", numbers(variables, 5, 6)).ok()
    assert (first in workers(server), len(workers(server))) == (True, 5)
    assert not server.play("site.yml", variables).ok().changed
    server.play("site.yml", numbers(variables, 1, 2)).ok()
    assert (first in workers(server), len(workers(server)) <= 2) == (True, True)
    server.wait_for_jobs("shop", server.dispatch("shop", 8, seconds=0.5))
    wait_for(lambda: len(workers(server)) > 1, 60, "the worker of the spare that was woken")
    assert len(workers(server)) == 2
    server.play("site.yml", numbers(variables, 1, 4)).ok()
    assert first in workers(server)
    assert server.sh("supervisorctl reread").stdout.strip() == "No config updates to processes"


def test_a_deploy_under_load_and_the_least_with_no_watchdog(server, variables):
    jobs = server.dispatch("shop", 24, seconds=1)
    wait_for(lambda: len(workers(server)) == 4)
    release = server.deploy("shop")
    server.play("stoker.laravel.restart", variables, "-e", "queue_workers_only=shop").ok()
    jobs += (later := server.dispatch("shop", 4, seconds=0.5))
    ledger = server.wait_for_jobs("shop", jobs)
    assert [ledger.events(job) for job in jobs] == [["start", "end"]] * 28
    assert {entry.release for entry in ledger if entry.id in later} == {release}

    server.sh("systemctl stop queue-workers-watchdog; systemctl restart supervisor")
    server.wait_for_jobs("shop", server.dispatch("shop", 4, seconds=0.3))
    assert len(workers(server)) == 1
    server.play("site.yml", variables).ok()


def test_a_running_worker_becomes_elastic_and_grows_only_as_far_as_the_memory_goes(server, variables):
    total, available = map(int, server.sh("awk '/^Mem(Total|Available)/ {print $2}' /proc/meminfo").stdout.split())
    room = (available - total // 10) >> 10
    variables["queue_workers_apps"][0]["workers"][0].update(memory=room * 2 // 5, sleep=0.5)  # two fit, and not three
    server.play("site.yml", numbers(variables, 1, None)).ok()
    [first] = workers(server)
    server.play("site.yml", numbers(variables, 1, 4)).ok()
    server.wait_for_jobs("shop", server.dispatch("shop", 20, seconds=0.4))
    assert (first in workers(server), len(workers(server))) == (True, 2)
