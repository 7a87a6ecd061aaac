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
        ("60", "must be a mapping"),
    ],
)
def test_bad_input_is_named(value, words):
    assert words in refusal(value)
