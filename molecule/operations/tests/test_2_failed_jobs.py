"""Failed jobs are listed, really retried, and deleted only when that is spelt out."""

import json
import re
from dataclasses import replace

import pytest

from harness import play

FILL = """
with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
insert into failed_jobs (uuid, connection, queue, payload, exception, failed_at)
select 'old-' || i, 'database', 'archive', '{"displayName": "Old"}',
    'PDOException: {{ 7 * 7 }} hunter2-in-dotenv' || char(10) || 'trace', '2020-01-01 00:00:00' from n
"""


def sql(server, statement):
    code = (
        'echo json_encode((new PDO("sqlite:database.sqlite"))->query(file_get_contents("php://stdin"))->fetchAll(7));'
    )
    command = f"cd /srv/shop/shared/storage; php -r '{code}'"
    return json.loads(server.sh(command, user="shop", stdin=statement.encode()).stdout)


def failed_ids(server):
    return sql(server, "select uuid from failed_jobs order by id")


@pytest.fixture
def run(server, variables):
    """Two hosts that share the app's database."""

    def run(*arguments, only="shop", **settings):
        extra = {"queue_workers_only": only, **{f"queue_failed_jobs_{key}": value for key, value in settings.items()}}
        hosts = {server: variables, replace(server, hostname="twin"): variables}
        return play(hosts, "stoker.laravel.failed_jobs", "-e", json.dumps(extra), *arguments)

    return run


def test_failed_jobs_are_retried_once(server, run):
    [first, second] = server.dispatch("shop", 2, throw=True)
    server.wait_for(lambda: len(failed_ids(server)) == 2, 60)
    [mail] = server.dispatch("shop", throw=True, connection="redis", queue="mail")
    ids = server.wait_for(lambda: (found := failed_ids(server))[2:] and found, 60)
    server.sh("touch /srv/shop/shared/storage/mended")

    unknown = run(action="retry", ids=f"{ids[0]},no-such-id")
    assert unknown.rc == 2
    assert "matches the id no-such-id" in unknown.output
    unconfirmed = run(action="retry", ids="all")
    assert unconfirmed.rc == 2
    assert "would retry 3 failed jobs" in unconfirmed.output
    assert failed_ids(server) == ids

    assert run(action="retry", ids=ids[0]).ok().changed == 1
    assert failed_ids(server) == ids[1:]
    assert run(action="retry", ids="all", confirm="retry", only="shop-mail").ok().output.count("retried 1 failed") == 1
    ledger = server.wait_for_jobs("shop", [first, mail])
    assert ledger.events(first) == ledger.events(mail) == ["start", "throw", "start", "end"]
    assert ledger.events(second) == ["start", "throw"]
    assert failed_ids(server) == [ids[1]]


def test_a_large_table_is_listed_and_pruned(server, run):
    recent = failed_ids(server)
    sql(server, FILL)
    listed = run("-vvv", limit=2, queue="archive").ok().output
    assert listed.count("shop: 100000 failed jobs; the newest 2") == 1
    assert re.findall(r"^ +(old-\d+) +2020", listed, re.M) == ["old-100000", "old-99999"]
    assert "database:archive  Old  PDOException: {{ 7 * 7 }} ********" in listed
    assert "hunter2" not in listed

    sql(server, "update failed_jobs set connection = 'renamed' where uuid = 'old-1'")
    partly = run(action="retry", ids="old-1,old-2")
    assert partly.rc == 2
    assert re.search(r"retried 1 failed job\n.*could not retry 1 failed job.\n +old-1: InvalidArgument", partly.output)

    assert "shop: would prune 99999 failed jobs" in run("--check", action="prune", hours=24).ok().output
    assert "shop: forgot 1 failed job" in run(action="forget", ids="old-7").ok().output
    assert "shop: pruned 99998 failed jobs" in run(action="prune", hours=24, confirm="prune").ok().output
    assert failed_ids(server) == recent


def test_an_empty_class_is_not_taken_for_every_class(run):
    result = run(action="forget", confirm="forget", since="1d", **{"class": ""})
    assert (result.rc, "queue_failed_jobs_class is empty" in result.output) == (2, True)
