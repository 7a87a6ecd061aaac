import pytest

from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.plan.jobs import merge, no_answer
from plugins.module_utils.report.jobs import lines
from readings import attempt


def host(*attempts, **more):
    counts = {each["outcome"]: each["count"] for each in attempts}
    return {"answers": [no_answer("shop") | {"attempts": list(attempts), "counts": counts} | more], "error": None}


def report(search, limit=20, **hosts):
    merged = merge({name: own["answers"] for name, own in hosts.items()}, search, limit)
    return [" ".join(line.split()) for line in lines(hosts, merged, search)]


def test_counts_open_the_newest_attempts_of_all_hosts():
    failed = attempt("failed", time=2, given_up=True, exception="Oops", message="a\x1b[2Jb", wait=None, release="/r/7")
    found = report({}, 2, web1=host(attempt("died", time=1), attempt(time=3, uuid="", count=9)), web2=host(failed))
    assert found[:3] == ["11 attempts on 2 hosts: 9 succeeded, 1 failed, 1 died.", "", "The newest 10:"]
    assert found[4].startswith("1970-01-01 00:00:03 web1 shop App\\Jobs\\Export (9 folded) redis:default 1 succeeded")
    assert found[5].endswith("u redis:default 1 failed, given up - 1.00 s 1 MB shop-worker_00 7 Oops: a [2Jb")
    assert found[6].startswith("A folded line")


def test_a_story_is_in_order_across_hosts():
    found = report({"uuid": "u"}, a=host(attempt("died", time=1), attempt(time=3)), b=host(attempt("failed", time=2)))
    assert found[3] == "App\\Jobs\\Export of shop, in order:"
    assert [line.split()[2:6:3] for line in found[5:]] == [["a", "died"], ["b", "failed"], ["a", "succeeded"]]


def test_what_cannot_be_shown_comes_before_any_attempt():
    empty, down = host(gaps=["None yet."], similar=["App\\Send"]), {"answers": [], "error": "It is unreachable."}
    assert report({"job": "Sned"}, a=empty, b=empty, c=down, d=host(error="It is damaged.")) == [
        "0 attempts on 2 hosts.",
        "Searched for: class Sned.",
        "Did you mean App\\Send?",
        "error: c was not searched: It is unreachable.",
        "error: shop on d: It is damaged.",
        "note: shop on a, shop on b: None yet.",
    ]


def test_a_name_that_fits_another_class_on_another_host_is_refused():
    with pytest.raises(StokerError, match=r"namespace: App\\Send, Shop\\Send"):
        report({"job": "Send"}, a=host(classes=["App\\Send"]), b=host(classes=["Shop\\Send"]))
