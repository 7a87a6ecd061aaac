import re

import pytest
from ansible.errors import AnsibleFilterError

from plugins.filter.validate_timeouts import validate_timeouts


def numbers(timeout, retry_after, stopwaitsecs, **more):
    return {"timeout": timeout, "retry_after": retry_after, "stopwaitsecs": stopwaitsecs, **more}


def refusal(value, **options):
    with pytest.raises(AnsibleFilterError) as error:
        validate_timeouts(value, **options)
    return str(error.value)


@pytest.mark.parametrize(
    "value",
    [numbers(85, 90, 91), numbers("60", "90", "120", longest_job="59", queue="x"), [], [numbers(900, 960, 930)]],
)
def test_safe_numbers_come_back_unchanged(value):
    assert validate_timeouts(value) is value


@pytest.mark.parametrize(
    ("value", "options", "ids"),
    [
        (numbers(90, 90, 120), {}, ["timeout-retry-after"]),
        (numbers(86, 90, 120), {}, ["timeout-retry-after"]),
        (numbers(85, 90, 120), {"margin": 6}, ["timeout-retry-after"]),
        (numbers(90, 90, 120), {"margin": 0}, ["timeout-retry-after"]),
        (numbers(0, 90, 120), {}, ["job-outlasts-timeout"]),
        (numbers(60, 90, 120, longest_job=60), {}, ["job-outlasts-timeout"]),
        (numbers(85, 90, 91, block_for=2), {}, ["timeout-stopwaitsecs"]),
        (numbers(900, 960, 930), {"strict": True}, ["retry-after-stopwaitsecs"]),
        (
            [numbers(90, 90, 120), numbers(60, 90, 10)],
            {},
            ["timeout-retry-after", "timeout-stopwaitsecs", "retry-after-stopwaitsecs"],
        ),
    ],
)
def test_every_violation_is_raised(value, options, ids):
    assert re.findall(r"\[([a-z-]+)\]", refusal(value, **options)) == ids


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"name": "mail", "timeout": 60, "retry_after": 90}, "mail: stopwaitsecs is required"),
        (numbers(True, 90, 120), "timeout must be a number"),
        (numbers(60, 90, 120, longest_jobs=70), "Did you mean 'longest_job'?"),
        (numbers("unknown", 90, 120), "timeout must be a number"),
        (numbers(60, None, 120, sources={"timeout": "x"}), "retry_after is required"),
        (numbers(60, {"seconds": "soon", "source": "x"}, 120), "retry_after must be a number"),
        (numbers(60, {"seconds": 90}, 120), "retry_after must be a number"),
        ("60", "must be a mapping"),
    ],
)
def test_bad_input_is_named(value, words):
    assert words in refusal(value)


def test_a_finding_tells_where_a_number_came_from():
    [found] = validate_timeouts(numbers(90, {"seconds": "90", "source": "queue.php"}, 120, name="mail"), findings=True)
    assert list(found) == ["id", "severity", "where", "what", "harm", "fix"]
    assert (found["where"], found["what"]) == ("mail", "timeout 90 s is not 5 s below retry_after 90 s (queue.php).")


def test_any_number_that_an_app_holds_is_judged():
    assert "-1 s (horizon.php) sets no limit" in refusal(numbers({"seconds": -1, "source": "horizon.php"}, 90, 120))


def test_without_retry_after_the_rest_is_checked():
    assert re.findall(r"\[([a-z-]+)\]", refusal(numbers(900, "unknown", 60))) == ["timeout-stopwaitsecs"]
