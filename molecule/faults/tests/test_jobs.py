"""The fixture's jobs notice a signal, under a plain worker. Otherwise the fault run would prove nothing."""

from harness import WORK

UNDISTURBED = {"fork": ["start", "child-start", "child-end", "end"]}

TERM_IN_JOBS = """
cd /srv/shop/current
for id in $ids; do php artisan queue:work > /dev/null & done
for id in $ids; do timeout 30 sh -c "until grep -q $id storage/ledger.jsonl; do sleep 0.05; done"; done
sleep 0.3
kill -TERM $(jobs -p)
wait
"""


def test_jobs_record_what_a_signal_does_to_them(new_server):
    server = new_server(systemd=False)
    server.deploy("shop")
    calm = server.dispatch("shop", len(WORK), seconds=0.2, work=WORK)
    server.artisan("shop", "queue:work", "--stop-when-empty", "--sleep=0")
    ledger = server.ledger("shop")
    assert [ledger.events(job) for job in calm] == [UNDISTURBED.get(kind, ["start", "end"]) for kind in WORK]

    jobs = dict(zip(WORK, server.dispatch("shop", len(WORK), seconds=4, work=WORK), strict=True))
    server.sh(f"ids='{' '.join(jobs.values())}'{TERM_IN_JOBS}", user="shop")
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
    jobs = [server.dispatch("shop", seconds=600, work=work, timeout=1)[0] for work in ("socket", "sleep")]
    workers = []
    for job in jobs:
        server.sh("cd /srv/shop/current; php artisan queue:work &> /dev/null &", user="shop")
        workers += [entry.pid for entry in server.wait_for_jobs("shop", [job], "start") if entry.id == job]
    server.wait_for(lambda: not server.exists(f"/proc/{workers[1]}"), what="the timeout of the job that sleeps")
    assert server.exists(f"/proc/{workers[0]}")  # though its alarm came first
