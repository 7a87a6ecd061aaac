"""When a deploy is followed, and which restart is its hook."""

import pytest

from plugins.module_utils.model import following
from plugins.module_utils.model.activity import no_activity
from plugins.module_utils.model.following import Caller, Due, after_pass, after_refusal, after_rollout, awaits_hook

ONE, TWO = ({"release": f"/srv/shop/releases/{number}", "digest": "a", "changed": 900} for number in (1, 2))
EDITED = ONE | {"digest": "b"}


def rolled_out(verdict, version, caller=Caller.FOLLOWER, now=1000):
    return after_rollout(after_pass(verdict, version, 950), {"version": version, "caller": caller}, now)


NONE = following.no_verdict("/srv/shop/current")
SETTLED = rolled_out(NONE, ONE, Caller.HOOK)
REFUSED = after_refusal(SETTLED, TWO["release"], ["it is bad."], ONE["release"])


@pytest.mark.parametrize(
    ("verdict", "version", "is_settled", "expected"),
    [
        (SETTLED, ONE | {"changed": 990}, True, Due.NOTHING),
        (SETTLED, TWO, False, Due.MOVED),
        (NONE, ONE, False, Due.MOVED),
        (REFUSED, ONE, False, Due.MOVED),
        (REFUSED, TWO, False, Due.LATER),
        (REFUSED, TWO, True, Due.IN_PLACE),
        (SETTLED, EDITED, False, Due.LATER),
        (SETTLED, EDITED, True, Due.IN_PLACE),
        (after_pass(SETTLED, TWO, 0), TWO, False, Due.ROLLOUT),
        (SETTLED | {"unfinished": True}, ONE, False, Due.ROLLOUT),
    ],
)
def test_what_is_due(verdict, version, is_settled, expected):
    assert following.due(verdict, version, is_settled) == expected


def test_only_the_first_restart_soon_after_a_deploy_is_its_hook():
    followed = rolled_out(SETTLED, TWO)
    assert not awaits_hook(SETTLED, ONE, 1001)
    assert awaits_hook(SETTLED, TWO, 10**6)
    assert [awaits_hook(followed, TWO, now) for now in (0, 1001, 1121)] == [False, True, False]
    assert not awaits_hook(rolled_out(followed, TWO, Caller.HOOK), TWO, 1001)


def test_a_follower_that_comes_after_the_hook_awaits_no_other():
    assert not awaits_hook(rolled_out(rolled_out(SETTLED, TWO, Caller.HOOK), TWO), TWO, 1001)


@pytest.mark.parametrize(
    ("activity", "expected"),
    [
        ({}, False),
        ({"uptime": 99, "release": ONE["release"]}, False),
        ({"uptime": 101, "release": ONE["release"]}, True),
        ({"uptime": 1, "release": TWO["release"]}, True),
        ({"workers": [{"age": 101}], "release": ONE["release"]}, True),
    ],
)
def test_a_process_is_outdated_in_another_release_or_from_before_the_change(activity, expected):
    assert following.is_outdated(no_activity() | activity, ONE, 1000) == expected


def test_an_app_that_waits_for_its_first_deploy_is_not_refused():
    lacking = [after_refusal(each, "/empty", [following.NO_ARTISAN], None) for each in (NONE, SETTLED)]
    assert list(map(following.is_refused, [*lacking, REFUSED, SETTLED])) == [False, True, True, False]


def test_a_launcher_gets_a_line_for_each_fact_or_nothing():
    assert following.for_launcher(REFUSED).splitlines() == [NONE["path"], TWO["release"], ONE["release"], "0"]
    assert following.for_launcher(REFUSED | {"release": "/srv/a\n/srv/b"}) is None
