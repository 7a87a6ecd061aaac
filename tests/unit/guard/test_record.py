"""A worker's record, and the clock of its times."""

import pytest

from plugins.module_utils.model.record import parse_record


def test_a_shorter_write_leaves_nothing_of_a_longer_one(php):
    found = php("""
        record()->attempt = ['job' => str_repeat('x', 500)];
        record()->write(State::IN_JOB, 60);
        record()->attempt = [];
        record()->fields['idle'] = true;
        record()->write(State::SLEEPING, 3, 12.5);
        return written();""")
    assert [found.get(key) for key in ("state", "since", "limit", "idle", "job")] == ["sleeping", 12.5, 3, True, None]


def test_a_name_that_is_not_utf8_does_not_spoil_the_record(php):
    code = r"""record()->attempt = ['job' => "a\xff"]; record()->write(State::IN_JOB, 1); return written()['job'];"""
    assert php(code) == "a\ufffd"


def test_one_process_takes_over_the_steps_and_notes_of_a_dead_worker(php):
    assert php("""
        record()->attempt = ['id' => '7'];
        record()->done = ' code';
        record()->write(State::WAITING, 60);
        record()->note(['chain' => ['next'], 'object' => new \\ArrayObject()]);
        leaveRecord();
        $taken = Record::takeOver(Record::path('1.died'));
        $second = Record::takeOver(Record::path('1.died'));
        $notes = [$taken->notes['chain'], get_class($taken->notes['object'])];
        return [$taken->attempt, $taken->done, $taken->wasWaiting, $notes, $second];
    """) == [{"id": "7"}, " code", True, [["next"], "__PHP_Incomplete_Class"], None]


def test_a_record_that_was_deleted_is_written_anew(php):
    assert php("""
        record()->write(State::POLLING, 1);
        unlink(Record::path(getmypid()));
        record()->renew();
        record()->write(State::IN_JOB, 1);
        return [written()['state'] ?? null];""") == ["job"]


def test_events_are_not_added_to_a_full_file(php):
    assert php("""
        record()->report(['kind' => 'extended']);
        $kind = json_decode(file_get_contents($path = Record::path('events')))->kind;
        file_put_contents($path, str_repeat('x', 1 << 20));
        record()->report(['kind' => 'extended']);
        return [$kind, strlen(file_get_contents($path))];""") == ["extended", 1 << 20]


def test_only_a_worker_at_work_has_seconds_left(php):
    left = php("""
        $left = fn ($state, $age, $limit) => Record::secondsLeft(
            ['state' => $state, 'since' => Clock::now() - $age, 'limit' => $limit]);
        return [$left('job', 0, 900), $left('waiting', 1900, 900), $left('job', 0, 0),
            $left('polling', 0, 900), $left('job', 0, 'forged')];""")
    assert left == pytest.approx([900, -1000, 86400, None, None], abs=120)


def test_the_clock_is_the_watchdogs_whichever_clock_php_has(php):
    before, now, after = php(r"""
        function hrtime($asNumber) { return \hrtime(true) * 1.01 + 500e9; }
        return [(float) file_get_contents('/proc/uptime'), Clock::now(), (float) file_get_contents('/proc/uptime')];""")
    assert before - 0.1 < now < after + 0.1


def test_the_watchdog_reads_what_the_guard_writes(php):
    text = php("record()->write(State::BOOTING, 0); return file_get_contents(Record::path(getmypid()));")
    assert parse_record(text.encode())["state"] == "booting"


def test_a_poll_blocks_for_whole_seconds_and_never_on_a_table(php):
    code = """return array_map('stoker_block_time', [['driver' => 'beanstalkd', 'block_for' => '4.5'],
        ['driver' => 'database', 'block_for' => 5], ['driver' => 'redis', 'block_for' => null]]);"""
    assert [list(each.values()) for each in php(code)] == [[5, 5], [0, 0], [0, 0]]
