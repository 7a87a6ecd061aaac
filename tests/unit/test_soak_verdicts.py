"""The soak's check finds each harm, and excuses no more than it should."""

import pytest

from harness import Entry, Ledger
from harness.soak_jobs import Jobs
from harness.soak_probe import Look
from harness.soak_remains import Remains

# An entry is "TIME EVENT JOB PID". A job's name up to a hyphen is its kind.
ONCE = "0 queued a 9, 1 start a 1, 2 end a 1"
TWICE = f"{ONCE}, 20 start a 2, 21 end a 2"
CUT = "0 queued a 9, 1 start a 1, 20 start a 2, 21 end a 2"
THROWN = "0 queued a 9, 1 start a 1, 2 throw a 1, 4 start a 1, 5 end a 1"
DIED = "0 queued a 9, 1 start a 1, 2 dying a 1, 20 start a 2, 21 end a 2"
THIRD = "40 start a 3, 41 end a 3"
LATER_JOB = "10 queued b 9, 11 start b 3, 12 end b 3"
LOCKED = "1 start locked-a 1, 2 start locked-b 2, 3 end locked-b 2"

CASES = {
    "once": (ONCE, {}, []),
    "lost": ("0 queued a 9", {}, ["lost"]),
    "waiting": ("0 queued a 9", {"pending": ["q-a"]}, []),
    "repeated": (TWICE, {}, ["repeated"]),
    "cut_short": (CUT, {}, ["repeated", "cut short"]),
    "own_worker_killed": (CUT, {"kill": (1, 1.5)}, []),
    "other_worker_killed": (CUT, {"kill": (3, 1.5)}, ["repeated", "cut short"]),
    "killed_before_the_start": (CUT, {"kill": (1, 0.5)}, ["repeated", "cut short"]),
    "killed_before_the_deletion": (TWICE, {"kill": (1, 2.1)}, []),
    "killed_when_idle": (TWICE, {"kill": (1, 5)}, ["repeated"]),
    "killed_in_its_next_job": (f"{TWICE}, 2.1 start b 1", {"kill": (1, 2.2)}, ["repeated"]),
    "killed_and_lost": ("0 queued a 9, 1 start a 1", {"kill": (1, 1.5)}, ["lost"]),
    "a_kill_excuses_one_repeat": (f"{CUT}, {THIRD}", {"kill": (1, 1.5)}, ["repeated"]),
    "interrupted": (f"{ONCE}, 1.5 interrupted a 1", {}, ["interrupted"]),
    "child_of_a_killed_worker": (f"{CUT}, 1.6 interrupted a 7", {"kill": (1, 1.5)}, []),
    "interrupted_before_the_kill": (f"{CUT}, 1.2 interrupted a 7", {"kill": (1, 1.5)}, ["interrupted"]),
    "an_outage_excuses_no_repeat": (TWICE, {"outage": (1.5, 3)}, ["repeated"]),
    "an_outage_cuts_nothing_short": (CUT, {"outage": (1.5, 3)}, ["repeated", "cut short"]),
    "crowded": (f"{ONCE}, 1.2 start b 2, 1.4 start c 3, 3 end b 2, 3 end c 3", {}, ["at once"]),
    "beside_a_dead_one": (f"{CUT}, 2 start b 2, 2 start c 3, 3 end b 2, 3 end c 3", {"kill": (1, 1.5)}, []),
    "old_code": (ONCE, {"release": "2"}, ["old code"]),
    "threw_in_an_outage": (THROWN, {"outage": (1.5, 3)}, []),
    "threw_before_an_outage": (THROWN, {"outage": (8, 9)}, ["store was up"]),
    "threw_by_design": (THROWN.replace(" a ", " throw-a "), {}, []),
    "threw_twice": (f"{THROWN}, 2.5 start a 1, 3 throw a 1".replace(" a ", " throw-a "), {}, ["store was up"]),
    "a_throw_excuses_one_repeat": (f"{THROWN}, {THIRD}", {"outage": (1.5, 3)}, ["repeated"]),
    "threw_and_lost": ("0 queued a 9, 1 start a 1, 2 throw a 1", {"outage": (1.5, 3)}, ["lost"]),
    "ended_its_worker": (DIED, {}, []),
    "a_death_excuses_one_repeat": (f"{DIED}, {THIRD}", {}, ["repeated"]),
    "a_death_excuses_no_other_job": (f"{DIED}, 1 start b 3, 3 start b 4, 4 end b 4", {}, ["repeated", "cut short"]),
    "died_and_waited": (f"{DIED}, {LATER_JOB}", {}, ["waited out"]),
    "killed_and_waited": (f"{CUT}, {LATER_JOB}", {"kill": (1, 1.5)}, ["waited out"]),
    "died_behind_a_backlog": (f"{DIED}, 3 queued b 9, 18 start b 3, 19 end b 3", {}, []),
    "overtaken_but_in_time": (f"{DIED}, {LATER_JOB}", {"retry_after": 90}, []),
    "overtaken_at_a_shared_lock": (f"{DIED}, {LATER_JOB}".replace(" a ", " locked-a "), {}, []),
    "child_outlived_its_attempt": (f"{DIED}, 20.1 found-child a 2", {}, ["beside a child"]),
    "child_of_an_attempt_that_threw": (f"{THROWN}, 4.1 found-child a 1", {"outage": (1.5, 3)}, []),
    "found_a_transaction": (f"{ONCE}, 1.1 found-transaction a 1", {}, ["open transaction"]),
    "found_signals": (f"{ONCE}, 1.1 found-signals a 1", {}, ["signal handling"]),
    "two_hold_one_lock": (f"{LOCKED}, 4 end locked-a 1", {}, ["at once where 1"]),
    "holders_take_turns": (f"{LOCKED}, 1.5 end locked-a 1", {}, []),
    "lock_of_a_dead_holder": (LOCKED, {"kill": (1, 1.5)}, []),
}

MEMBERS = "0 batch b 9, 1 end b.1 1, 2 end b.2 1"
BATCH = f"{MEMBERS}, 3 then b 1, 3 finally b 1"
ROW = {"name": "q-b", "total_jobs": 2, "pending_jobs": 0, "failed_jobs": 0, "finished_at": 3}
REMAINS = {
    "nothing": (ONCE, {}, []),
    "row_lost": (ONCE, {"rows": []}, ["not kept"]),
    "leaked_row_kept": (ONCE, {"rows": ["q-a", "q-a.uncommitted"]}, ["never committed"]),
    "overlap_lock": (ONCE, {"locks": ["laravel-queue-overlap:Job:shared"]}, ["stayed"]),
    "unique_lock": (ONCE, {"locks": ["laravel_unique_job:Job:q-a"]}, ["stayed"]),
    "unique_lock_of_a_job_never_pushed": (ONCE, {"locks": ["laravel_unique_job:Job:q-z"]}, []),
    "failed": (ONCE, {"failed": ["q-a: Exception"]}, ["failed_jobs"]),
    "batch": (BATCH, {}, []),
    "callbacks_missed": (MEMBERS, {}, ["`then` 0", "`finally` 0"]),
    "callback_repeated": (f"{BATCH}, 4 then b 1", {}, ["`then` 2"]),
    "member_counted_twice": (BATCH, {"batches": [ROW | {"pending_jobs": -1}]}, ["recorded as"]),
    "batch_unfinished": (BATCH, {"batches": [ROW | {"finished_at": None}]}, ["recorded as"]),
    "batch_missing": (BATCH, {"batches": []}, ["recorded as"]),
}


def parse(ledger):
    lines = (line.split() for line in ledger.split(","))
    entries = [Entry(event, f"q-{job}", int(pid), "shop", "1", float(time)) for time, event, job, pid in lines]
    return Ledger(sorted(entries, key=lambda entry: entry.time))


def assert_faults(faults, expected):
    assert len(faults) == len(expected), faults
    assert all(words in fault for words, fault in zip(expected, faults, strict=True)), faults


@pytest.mark.parametrize(("ledger", "facts", "expected"), CASES.values(), ids=CASES)
def test_verdict(ledger, facts, expected):
    jobs = Jobs(facts.get("retry_after", 15))
    if "kill" in facts:
        pid, time = facts["kill"]
        jobs.worker_killed(pid, time, time + 0.01)
    if "outage" in facts:
        jobs.store_down(*facts["outage"])
    look = Look(50, frozenset(), (), 50, frozenset(facts.get("pending", ())), parse(ledger))
    assert_faults(jobs.faults(look, {"q": 2}, {facts.get("release", "1")}) + jobs.needless_throws(), expected)


@pytest.mark.parametrize(("ledger", "facts", "expected"), REMAINS.values(), ids=REMAINS)
def test_remains(ledger, facts, expected):
    sound = {"rows": ["q-a", "q-b.1", "q-b.2"], "locks": [], "failed": [], "batches": [ROW]}
    assert_faults(Remains(**sound | facts).faults(parse(ledger)), expected)
