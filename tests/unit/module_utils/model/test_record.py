"""An app writes its records, so any bytes must give a record that is safe to use, or none."""

import json
import random

import pytest

from plugins.module_utils.model.record import GRACE, LONGEST_TEXT, overdue, parse_record, seconds_left

RECORD = {
    "launcher": 10,
    "process": "shop-worker_00",
    "supervisor": "",
    "release": "/srv/shop/releases/1",
    "born": 90.0,
    "state": "job",
    "since": 100.0,
    "limit": 60,
    "ready": True,
    "failed_polls": 0,
    "job": "App\\Jobs\\Report",
    "idle": False,
    "waiting": 0,
    "counted": 0,
    "queue_key": "redis:default",
    "own_timeout": False,
    "clock": "uptime",
    "timeout": 60,
    "mark": "42949672961",
    "done": "",
    "unknown": "",
    "unwatched": "",
    "booted_memory": 40,
}
ODD_VALUES = [None, True, -1, 1e308, 10**400, float("nan"), float("inf"), "", "\ud800", "\x1b[2J\n", "x" * 900, [], {}]


def mutated(chance):
    if chance.random() < 0.5:
        return json.dumps(
            RECORD | {name: chance.choice(ODD_VALUES) for name in chance.sample(list(RECORD), 2)}
        ).encode()
    data = bytearray(json.dumps(RECORD).encode(chance.choice(["utf-8", "utf-8", "utf-16", "utf-32"])))
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data))
        data[start : start + chance.randrange(3)] = chance.randbytes(chance.randrange(3))
    return bytes(data)


@pytest.mark.parametrize("seed", range(4))
def test_no_bytes_make_it_raise_or_give_what_cannot_be_shown(seed):
    chance = random.Random(seed)
    records = list(filter(None, (parse_record(mutated(chance)) for _ in range(3000))))
    assert records
    for record in records:
        assert overdue(record, 200) == (seconds_left(record, 200) < 0)
        json.dumps(record, allow_nan=False, ensure_ascii=False).encode()
        assert all(text.isprintable() and len(text) <= LONGEST_TEXT for text in (record["job"], record["process"]))


@pytest.mark.parametrize("data", [b"", b"null", b"[]", b'"job"', b"7", b"[" * 9000, b"\0" * 9000, b"9" * 9000])
def test_what_is_no_record_gives_none(data):
    assert parse_record(data) is None


def test_a_record_is_overdue_after_its_limit_and_the_grace():
    record = parse_record(json.dumps(RECORD).encode().ljust(2048))
    assert record == RECORD
    assert [overdue(record, 160 + GRACE + extra) for extra in (0, 0.1)] == [False, True]
    assert not overdue(record | {"limit": 0}, 1e9)
