"""A program is stopped gracefully, and stays stopped until it is started."""

import re

from harness.gate import Gate

WORKER, MAIL = "shop-worker:shop-worker_00", "shop-mail:shop-mail_00"


def control(action, only="shop-worker"):
    return "-e", f"queue_control_action={action} queue_workers_only={only}"


def test_a_stop_lets_the_job_finish_and_outlasts_site(server, variables, status):
    other, gate = server.processes()[MAIL], Gate(server, "shop")
    stop = server.start_play("stoker.laravel.control", variables, *control("stop"))
    server.wait_for(lambda: server.processes()[WORKER].state == "STOPPING", 90)
    gate.open()
    assert stop.wait().ok().changed == 1
    assert gate.events() == ["start", "end"]

    site = server.play("site.yml", variables).ok()
    assert site.changed == 0
    assert "shop-worker was stopped on purpose" in site.output
    assert server.processes()[WORKER].state == "STOPPED"
    assert server.processes()[MAIL] == other

    server.sh("supervisorctl stop 'shop-mail:*'")
    found = status("-e", "queue_workers_only=shop")
    assert re.search(r"shop-worker_00 +stopped on purpose", found.output)
    assert found.errors("shop") == {("process-down", "shop-mail")}

    [job] = server.dispatch("shop")
    assert server.play("stoker.laravel.control", variables, *control("start", "shop")).ok().changed == 1
    assert {server.processes()[name].state for name in (WORKER, MAIL)} == {"RUNNING"}
    server.wait_for_jobs("shop", [job])


def test_the_end_of_a_log_is_shown_without_secrets(server, variables):
    log = "/var/log/queue-workers/shop/shop-mail_00.log"
    server.sh(f"printf 'too early\\nsaw hunter2-in-inventory\\n{{{{ 7 * 7 }}}}\\n' >> {log}")
    shown = server.play(
        "stoker.laravel.control", variables, *control("logs", "shop-mail"), "-e", "queue_control_lines=2"
    )
    assert re.search(rf"==> {log} <==\n +saw \*+\n +{{{{ 7 \* 7 }}}}\n", shown.ok().output)
    assert "shop-worker_00.log" not in shown.output
    assert shown.changed == 0
