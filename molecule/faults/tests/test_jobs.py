"""The fixture's jobs notice a signal, under a plain worker. Otherwise the fault run would prove nothing."""

import signal

from harness import WORK

UNDISTURBED = {"fork": ["start", "child-start", "child-end", "end"]}

# Starts a worker, and sends it a signal as soon as it blocks in a job.
SIGNAL_IN_JOB = """
cd /srv/shop/current
signal_in_job() {
    php artisan queue:work &> /dev/null &
    until grep -q "pid.:$!," storage/ledger.jsonl && grep -q '^State:.S' /proc/$!/status; do
        [ $SECONDS -lt 60 ] || exit 1
        sleep 0.1
    done
    kill -$1 $!
}
"""


def test_jobs_record_what_a_signal_does_to_them(new_server):
    server = new_server(systemd=False)
    server.deploy("shop")
    calm = server.dispatch("shop", len(WORK), seconds=0.2, work=WORK)
    server.artisan("shop", "queue:work", "--stop-when-empty", "--sleep=0")
    ledger = server.ledger("shop")
    assert [ledger.events(job) for job in calm] == [UNDISTURBED.get(kind, ["start", "end"]) for kind in WORK]

    jobs = dict(zip(WORK, server.dispatch("shop", len(WORK), seconds=4, work=WORK), strict=True))
    server.sh(SIGNAL_IN_JOB + "(signal_in_job TERM; wait) & " * len(jobs) + "wait", user="shop")
    ledger = server.ledger("shop")
    told = ["interrupted"] * (server.image.laravel >= 13)
    assert {kind: ledger.events(job) for kind, job in jobs.items()} == {
        "sleep": ["start", "interrupted", "end"],
        "select": ["start", "interrupted"],
        "socket": ["start", "end"],
        "fork": UNDISTURBED["fork"],
        "interruptible": ["start", *told, "interrupted", "end"],
    }

    server.artisan("shop", "queue:clear", "--force")
    server.dispatch("shop", seconds=600, work="socket", timeout=80)  # A short timeout could strike before the read.
    reader = int(server.sh(SIGNAL_IN_JOB + "signal_in_job ALRM; echo $!", user="shop").stdout)
    server.dispatch("shop", seconds=600, timeout=1)
    sleeper = server.sh("cd /srv/shop/current; timeout 50 php artisan queue:work; exit $?", user="shop", check=False)
    assert sleeper.rc == 128 + signal.SIGKILL  # by Laravel, at the job's timeout
    assert server.exists(f"/proc/{reader}")  # though its alarm came first
