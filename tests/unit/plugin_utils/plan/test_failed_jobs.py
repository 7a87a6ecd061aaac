import pytest

from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.plan.failed_jobs import first_releases, once_each, queue_keys_of
from plugins.module_utils.report.failed_jobs import hints, listing, shortfalls
from plugins.plugin_utils.plan.failed_jobs import check, read_order


def order(action, **keys):
    defaults = {"apps": None, "ids": [], "queue": None, "hours": None, "confirm": None, "limit": 20, "timeout": 300}
    return read_order({"action": action, "class": None, "since": None, **defaults, **keys})


def found(host, store, ids=(), count=2, **more):
    own = {"host": host, "app": "shop", "store": store, "filter": {"queue_keys": None}, "ids": ids, "count": count}
    return own | {"classes": [], "similar": None, "began": {}, "kept": True} | more


@pytest.mark.parametrize(
    ("action", "keys", "message"),
    [
        ("retry", {}, "needs queue_failed_jobs_ids"),
        ("forget", {"hours": 3}, "needs queue_failed_jobs_ids"),
        ("prune", {}, "needs queue_failed_jobs_hours"),
        ("retry", {"ids": ["all", "7"]}, "all beside other ids"),
        ("list", {"limit": 1001}, "between 1 and 1000"),
        ("retry", {"ids": ["7", "9"]}, "matches the id 9"),
        ("forget", {"ids": ["7"]}, "Several failed-job stores have the id 7"),
        ("retry", {"queue": "mail"}, r"would retry 4 failed jobs \(shop on web1: 2, shop on web2: 2\)"),
        ("retry", {"class": "Send"}, "would retry 4 failed jobs"),
        ("forget", {"since": "2h"}, "would forget 4 failed jobs"),
        ("forget", {"since": "2"}, "queue_failed_jobs_since is '2', which is not a time"),
        ("forget", {"class": "::class"}, "queue_failed_jobs_class is '::class', which is not one class"),
        ("prune", {"hours": 0, "confirm": "retry"}, "set queue_failed_jobs_confirm=prune"),
    ],
)
def test_refused(action, keys, message):
    with pytest.raises(StokerError, match=message):
        check(order(action, **keys), [found("web1", "a", ["7"]), found("web2", "b", ["7"])], dry_run=False)


def test_the_first_host_of_each_store_acts():
    hosts = [found("web1", "a"), found("web2", "a"), found("web3", "b")]
    assert [each["host"] for each in once_each(hosts)] == ["web1", "web3"]


def test_a_program_stands_for_its_queues(resolved):
    shop = resolved(workers=[{"name": "a", "queue": "high,low"}, {"name": "b"}])
    assert queue_keys_of(shop, ["shop-a"]) == [("redis", "high"), ("redis", "low")]
    with pytest.raises(StokerError, match="queues of shop-worker are not known"):
        queue_keys_of(resolved(found={"boot": {}}), ["shop-worker"])


def test_what_was_not_done_is_told():
    outcome = {"done": 5, "refused": 1, "left": 2, "causes": ["7: ModelNotFoundException"]}
    assert shortfalls("shop", "retry", outcome, 300, "queue_failed_jobs_") == [
        "shop: could not retry 1 failed job.",
        "  7: ModelNotFoundException",
        "shop: 2 failed jobs left after 300 s. Run again, or raise queue_failed_jobs_timeout.",
    ]


def test_a_name_that_fits_another_class_on_another_host_is_refused():
    stores = [found("web1", "a", classes=["App\\Send"]), found("web2", "b", classes=["Shop\\Send"])]
    with pytest.raises(StokerError, match=r"namespace: App\\Send, Shop\\Send"):
        check(order("retry", confirm="retry", **{"class": "Send"}), stores, dry_run=False)


def test_a_similar_class_is_named_only_if_no_store_has_the_one_asked_for():
    missed = found("web1", "a", similar="App\\Send")
    assert hints([missed]) == ["No failed job has that class. Did you mean App\\Send?"]
    assert hints([missed, found("web2", "b", classes=["App\\Sent"])]) == []


def test_the_list_opens_with_groups_and_the_earliest_release_that_any_host_knows():
    group = {"job": "Send", "exception": "Oops", "count": 5, "first": 0, "last": 60, "uuid": "u"}
    job = {"id": "7", "time": 60, "connection": "redis", "queue": "mail", "job": "Send", "exception": "Oops: no"}
    groups = [group, group | {"exception": "", "count": 1, "uuid": "v"}]
    own = found("web1", "a", count=9, read=8, jobs=[job], groups=groups, began={"u": (50, "/srv/releases/8")})
    releases = first_releases([own, found("web2", "a", began={"u": (40, "/srv/releases/7")})])
    assert listing(own, releases, "queue_failed_jobs_") == [
        "shop: 9 failed jobs; the newest 1",
        "COUNT  JOB   EXCEPTION  FIRST (UTC)          LAST (UTC)           BEGAN IN RELEASE",
        "5      Send  Oops       1970-01-01 00:00:00  1970-01-01 00:01:00  7",
        "1      Send  -          1970-01-01 00:00:00  1970-01-01 00:01:00  not known",
        "Other groups have 2 failed jobs.",
        "These count only the newest 8. Set queue_failed_jobs_since, or raise queue_failed_jobs_timeout.",
        "A release is not known if no host of this run has the group's first job in its history.",
        "",
        "ID  FAILED (UTC)         QUEUE       JOB   ERROR",
        "7   1970-01-01 00:01:00  redis:mail  Send  Oops: no",
    ]
