"""What attempts add up to: figures that are bounded and age out, evidence of a class that fails, and counters."""

import pytest

from plugins.module_utils.model import counters
from plugins.module_utils.model.evidence import failing
from plugins.module_utils.model.figures import MOST_CLASSES, WEEK
from plugins.module_utils.model.tallies import Tallies, current
from readings import RELEASE, attempt

NOW = 100 * WEEK
HOUR = 3600
LETTERS = {".": ("succeeded", False), "r": ("released", False), "x": ("failed", False), "X": ("failed", True)}
LETTERS |= {"T": ("timed-out", True), "D": ("died", True)}


def tallied(*attempts):
    tallies = Tallies()
    for each in attempts:
        tallies.add({**each, "time": NOW + each.get("after", 0)})
    return tallies


def series(letters, every=1, **fields):
    """Lower case is tried again, and upper case given up. A digit is a failed retry of the job at that place."""
    found = []
    for index, letter in enumerate(letters):
        outcome, final = LETTERS.get(letter, ("failed", False))
        own = {"uuid": f"job-{letter if letter.isdigit() else index}", "attempt": 1 + letter.isdigit()}
        found.append(attempt(outcome, given_up=final, after=index * every, **own | fields))
    return found


def measured(tallies, after=0):
    return current(tallies.measured(tallies.slowest(NOW + after), NOW + after), NOW + after)


def test_one_slow_run_is_the_longest_and_not_the_typical_and_a_release_is_no_run():
    tallies = tallied(attempt(count=99), attempt(seconds=500), *series("xXr", seconds=900))
    [job] = measured(tallies)["jobs"]
    assert (job["runs"], job["failures"], job["longest_seconds"], round(job["typical_seconds"])) == (102, 2, 500, 1)


def test_old_figures_go():
    tallies = tallied(attempt(seconds=500), attempt(seconds=5, after=WEEK))
    longest = [[job["longest_seconds"] for job in measured(tallies, weeks * WEEK)["jobs"]] for weeks in (1, 2, 3)]
    assert longest == [[500], [5], []]


def test_the_slowest_of_each_queue_is_kept_among_many_and_labels_are_bounded():
    many = (attempt(job=f"Job{number}", seconds=10 + number) for number in range(MOST_CLASSES + 100))
    tallies = tallied(*many, attempt(job="Quick", queue="redis:mail"))
    found = measured(tallies)
    names, classes = [job["job"] for job in found["jobs"]], found["counters"]["classes"]
    assert (len(names), names[0], names[-1]) == (21, f"Job{MOST_CLASSES + 99}", "Quick")
    assert (len(tallies.kinds["figures"].rows), len(classes)) == (MOST_CLASSES, counters.MOST_CLASSES + 1)
    assert sum(each["succeeded"] for each in classes.values()) == MOST_CLASSES + 101


def test_a_queues_failures_with_no_success_after_them_add_up_over_a_day():
    failures = series("X" * 12, every=HOUR / 3)

    def jobs(hours, *more):
        return len(measured(tallied(*failures, *more), HOUR * hours)["attempts"]["redis:default"])

    assert (jobs(4), jobs(48), jobs(5, attempt(after=4 * HOUR))) == (12, 0, 0)


@pytest.mark.parametrize(
    ("letters", "every", "fails"),
    [
        ("XXX", 1, True),
        ("TTT", 1, True),
        ("DDD", 1, True),
        ("rrX" * 3, 1, True),
        ("XXX", 24 * HOUR, True),  # a nightly job
        ("." * 20 + "XXX", 600, True),
        ("." * 20 + "X" * 11, 1, True),
        ("xxx012", 30, True),  # many tries
        ("x" + "0" * 50, 30, True),  # tries without end
        ("XX." * 24, 1200, True),
        ("x0000", 60, False),  # one job's retries
        ("xxxxx", 60, False),  # before long pauses
        ("xxx" + "." * 997 + "012" * 4, 1, False),
        ("XX", 1, False),
        ("." * 999 + "X", 1, False),
        ("x" * 30, 0.1, False),  # before their retries
        ("x." * 100, 30, False),
        ("r" * 500, 1, False),
        ("XXX...", 1, False),  # after a retry by hand
        (".X.." * 10, 1, False),
    ],
)
def test_when_a_class_keeps_failing(letters, every, fails):
    others = series("." * 100, job="Other")
    end = len(letters) * every - every
    troubled = measured(tallied(*series(letters, every), *others), end)["troubled"]
    assert [each["job"] for each in troubled if failing(each, NOW + end)] == ["App\\Jobs\\Export"] * fails


@pytest.mark.parametrize("later", [0, 1000, 20 * HOUR])
def test_the_few_failures_of_a_batch_raise_nothing_though_they_settle_last(later):
    batch = series(("x" + "." * 99) * 15, every=0.01)
    last_tries = [
        each | {"attempt": 5, "given_up": True, "after": 2000} for each in batch if each["outcome"] == "failed"
    ]
    found = measured(tallied(*batch, *last_tries), 2000 + later)
    assert (found["troubled"], [job for job in found["attempts"]["redis:default"] if job[1]]) == ([], [])


def test_failures_count_for_a_day_but_only_briefly_against_a_new_release():
    began = [*series("X", release="first", uuid="first"), *series("XX")]
    [evidence] = measured(tallied(*began))["troubled"]
    cases = [(23 * HOUR, RELEASE), (25 * HOUR, RELEASE), (60, "new"), (HOUR, "new")]
    assert [bool(failing(evidence, NOW + after, release)) for after, release in cases] == [True, False, True, False]
    assert evidence["began_in"] == "first"


def test_histograms_leave_out_what_is_unknown():
    tallies = tallied(attempt(wait=None, seconds=0.05, count=3), attempt("released", wait=9999, seconds=0))
    queue = measured(tallies)["counters"]["queues"]["redis:default"]
    assert queue["outcomes"] == {"succeeded": 3, "released": 1}
    assert (queue["wait"]["counts"], queue["seconds"]["counts"][:3]) == ([0] * 12 + [1], [1, 3, 0])
