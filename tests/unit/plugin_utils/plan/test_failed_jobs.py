import pytest

from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.plan.failed_jobs import once_each, queue_keys_of
from plugins.plugin_utils.plan.failed_jobs import Order, check, shortfalls


def order(action, **keys):
    defaults = {"apps": None, "ids": [], "queue": None, "hours": None, "confirm": None, "limit": 20, "timeout": 300}
    return Order(action=action, **defaults | keys)


def found(host, store, ids=(), count=2):
    return {"host": host, "app": "shop", "store": store, "filter": {"queue_keys": None}, "ids": ids, "count": count}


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
    assert shortfalls("shop", order("retry", ids=["all"]), outcome) == [
        "shop: could not retry 1 failed job.",
        "  7: ModelNotFoundException",
        "shop: 2 failed jobs left after 300 s. Run again, or raise queue_failed_jobs_timeout.",
    ]
