"""A slip changes nothing, and a run acts on what it finds when its turn comes."""

import re

from harness import wait_for
from harness.gate import Gate

CONF = "/etc/supervisor/conf.d/shop-worker.conf"
WORKER = "shop-worker:shop-worker_00"
FILES = "cat /etc/supervisor/conf.d/* /etc/queue-workers/*.commands /var/lib/queue-workers/apps/*"


def shop(variables, **keys):
    first, *others = variables["queue_workers_apps"]
    return {"queue_workers_apps": [{**first, **keys}, *others]}


def breaks_with(server, word):
    """From now on, a worker of shop exits at once if `word` is in its command line or its user's name."""
    check = f"if (strpos(implode(' ', $argv).getenv('USER'), '{word}') !== false) exit(1);"
    server.sh(f"sed -i '2a {check.replace(chr(39), chr(34))}' /srv/shop/current/artisan")


def test_a_path_that_vanished_is_refused(server, variables):
    before = server.sh(FILES).stdout, server.processes()
    runs = [server.play("site.yml", shop(variables, path="/srv/shop/curent"))]
    server.sh("mv /srv/shop/current /srv/shop/away")
    runs += [server.play(playbook, variables) for playbook in ("site.yml", "stoker.laravel.restart")]
    server.sh("mv /srv/shop/away /srv/shop/current")
    assert [(run.rc, "[path-vanished]" in run.output) for run in runs] == [(2, True)] * 3
    assert server.sh(FILES).stdout == before[0]
    assert server.processes()[WORKER].pid == before[1][WORKER].pid


def test_an_app_that_is_dropped_from_the_list_is_named(server, variables):
    fewer = {"queue_workers_apps": variables["queue_workers_apps"][:1]}
    assert "does not list it: blog" in server.play("site.yml", fewer).ok().output
    assert re.search(
        r"'blog' is on this host(.*\n){2}.*app-unlisted", server.play("stoker.laravel.status", fewer).output
    )


def test_a_rename_is_refused_or_clean(server, variables):
    renamed = shop(variables, name="store", user="shop")
    assert "add {name: shop, state: absent}" in server.play("site.yml", renamed).output
    gate, [behind] = Gate(server, "shop"), server.dispatch("shop")
    renamed["queue_workers_apps"].append({"name": "shop", "state": "absent"})
    run = server.start_play("site.yml", renamed)
    wait_for(lambda: "is finishing its job" in run.output, 60)
    assert server.ledger("shop").events(behind) == []
    assert server.sh("cd /etc/queue-workers; echo *.commands").stdout.split() == ["store.commands"]
    gate.open()
    run.wait().ok()
    assert gate.events() == server.wait_for_jobs("shop", [behind]).events(behind) == ["start", "end"]

    breaks_with(server, "--tries=98")
    back = shop(variables, workers=[{"tries": 98}])
    back["queue_workers_apps"].append({"name": "store", "state": "absent"})
    assert "store: the previous config was restored" in server.play("site.yml", back).output
    assert "store-worker:store-worker_00" in server.processes()
    server.play("site.yml", {**variables, "queue_workers_exclusive": True}).ok()


def test_runs_that_wait_plan_anew_and_undo_no_stop(server, variables):
    gate = Gate(server, "shop")
    first = server.start_play("stoker.laravel.restart", variables)
    wait_for(lambda: server.sh("flock -n /run/queue-workers/app-shop.lock true", check=False).rc, 60)
    longer = shop(variables, workers=[{"processes": 1, "sleep": 0.2, "timeout": 900, "stopwaitsecs": 2000}])
    only = ("-e", "queue_workers_only=shop")
    waiting = [
        server.start_play("stoker.laravel.control", variables, *only, "-e", "queue_control_action=stop"),
        server.start_play("site.yml", longer, *only),
        server.start_play("stoker.laravel.restart", variables, *only),
    ]
    wait_for(lambda: all("another run is changing this app" in run.output for run in waiting), 90)
    gate.open()
    for run in (first, *waiting):
        run.wait().ok()
    text = server.read(CONF)
    assert ("--timeout=900" in text, "\nstopwaitsecs=2000\n" in text, "stopped on purpose" in text) == (True,) * 3
    assert server.processes()[WORKER].state == "STOPPED"
    server.play("site.yml", variables).ok()
    server.play("stoker.laravel.control", variables, "-e", "queue_control_action=start").ok()


def test_a_change_of_user_that_fails_restores_the_owners(server, variables):
    server.sh("useradd -m -G shop intruder; chmod -R g+rwX /srv/shop/shared /srv/shop/current/bootstrap/cache")
    breaks_with(server, "intruder")
    owners = (
        "find /var/log/queue-workers /var/lib/queue-workers/slots /etc/queue-workers -printf '%p %u:%g %m\\n' | sort"
    )
    owners += "; stat -c '%n %U' /run/queue-workers-records/*"
    before = server.sh(owners).stdout, server.sh(FILES).stdout
    assert "the previous config was restored" in server.play("site.yml", shop(variables, user="intruder")).output
    assert (server.sh(owners).stdout, server.sh(FILES).stdout) == before


def test_a_diff_names_the_variables_that_change_and_a_play_can_read_the_result(server, variables, tmp_path):
    (tmp_path / "play.yml").write_text("""
        - hosts: all
          become: true
          gather_facts: false
          roles: [stoker.laravel.queue_workers]
          post_tasks:
            - assert: {that: ["result.programs_changed == ['shop-worker']", "not result.findings"]}
              vars: {result: "{{ queue_workers_result }}"}
    """)
    run = server.play(tmp_path / "play.yml", shop(variables, environment={"TOKEN": "s3cret"}), "--check", "--diff").ok()
    assert ("+TOKEN=********" in run.output, "s3cret" in run.output) == (True, False)
    assert run.output.count("would drain and restart shop-worker") == 1


def test_a_lower_retry_after_does_not_repeat_a_running_job(server, variables):
    env = server.read("/srv/shop/shared/.env")
    two = shop(variables, workers=[{"processes": 2, "sleep": 0.2, "timeout": 200}])
    server.play("site.yml", two).ok()
    gate = Gate(server, "shop")
    server.write("/srv/shop/shared/.env", env.replace("1000", "7"), mode="640")
    short = shop(variables, workers=[{"processes": 2, "sleep": 0.2, "timeout": 2}], ignore=["job-measured"])
    run = server.start_play("site.yml", short)
    wait_for(lambda: "is finishing its job" in run.output, 60)  # by then the new retry_after is long past
    server.wait_for_jobs("shop", server.dispatch("shop"))
    gate.open()
    run.wait().ok()
    assert gate.events() == ["start", "end"]
    server.write("/srv/shop/shared/.env", env, mode="640")
    server.play("site.yml", variables).ok()
