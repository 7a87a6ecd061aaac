"""The transactions that a job leaves open."""

import pytest

WRITE = "DB::table('cache')->insert(['key' => uniqid(), 'value' => '', 'expiration' => 0]);"


@pytest.mark.parametrize(
    "begin",
    [
        "DB::beginTransaction(); DB::beginTransaction();",
        "DB::getPdo()->beginTransaction();",
        "DB::unprepared('BEGIN');",
    ],
)
def test_each_kind_is_rolled_back(php, begin):
    assert php(f"""
        {begin} {WRITE}
        return [Transactions::rollBackTo([]), Transactions::rollBackTo([]), DB::table('cache')->count()];
    """) == [{"sqlite": True}, [], 0]


def test_one_that_was_open_before_the_job_stays(php):
    assert php(f"""
        DB::beginTransaction(); {WRITE}
        $before = Transactions::open();
        DB::beginTransaction(); {WRITE}
        Transactions::rollBackTo($before);
        return [Transactions::open(), DB::table('cache')->count()];""") == [{"sqlite": 1}, 1]


def test_one_that_the_database_has_committed_is_not_called_undone(php):
    assert php(f"""
        DB::beginTransaction(); {WRITE}
        DB::getPdo()->commit();  // as MySQL does at a change of the schema
        return [Transactions::rollBackTo([]), DB::transactionLevel(), DB::table('cache')->count()];
    """) == [{"sqlite": False}, 0, 1]
