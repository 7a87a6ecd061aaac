"""The lines that the guard leaves for the job history."""

import time

import pytest

from plugins.module_utils.model.attempt import BACKLOG, parse_attempt

ADD = "$add = fn ($ending) => History::add(record()->attempt + record()->fields, $ending);"
READ = "return trim(file_get_contents(Record::path('attempts')), \"\\0\\n\");"


def lines(php, code):
    return [parse_attempt(line.encode(), time.time()) for line in php(f"{ADD} {code} {READ}").split("\n")]


@pytest.mark.parametrize(
    ("deeds", "properties", "outcome", "given_up", "exception"),
    [
        ("", "", "succeeded", False, ""),
        ("release", "", "released", False, ""),
        ("throw", "", "failed", False, "RuntimeException"),
        ("throw", "'tries' => 1", "failed", True, "RuntimeException"),
    ],
)
def test_each_outcome_of_a_live_worker(php, deeds, properties, outcome, given_up, exception):
    [found] = lines(php, f"$add(Ending::of(work(popped('{deeds}', [{properties}]))));")
    assert (found["outcome"], found["given_up"], found["exception"]) == (outcome, given_up, exception)
    assert (found["attempt"], len(found["uuid"])) == (1, 36)


def test_only_the_first_line_of_any_message_is_kept(php):
    cause = r"""History::cause("class@anonymous\0/a.php", str_repeat("\x01\xff", 900) . "\nsecond")"""
    [found] = lines(php, f"begun(popped()); $add(['outcome' => 'failed', 'given_up' => false] + {cause});")
    assert (found["exception"], len(found["message"])) == ("class@anonymous", 500)


@pytest.mark.parametrize(("backlogs", "kept"), [(0, [1] * 6), (1, [1, 1, 1, 3]), (2, [3, 3]), (4, [3, 3])])
def test_a_flood_loses_details_and_no_count_and_failures_last(php, backlogs, kept):
    found = lines(
        php,
        f"""function hrtime($asNumber) {{ return 0; }}  // or what is folded is written each half second
        begun(popped());
        ftruncate(fopen(Record::path('attempts'), 'w'), {backlogs * BACKLOG + 1});
        foreach ([1, 2, 3] as $_) {{
            $add(['outcome' => 'failed', 'given_up' => true] + History::cause('E', 'why'));
            $add(['outcome' => 'succeeded', 'given_up' => false]);
        }}
        History::flush(true);""",
    )
    assert [each["count"] for each in found] == kept


def test_a_table_tells_the_wait_and_a_payloads_time_is_bound_by_the_last_empty_poll(php):
    found = php("""
        $job = popped();
        Objects::get($job, 'job')->available_at = time() - 600;
        $other = new \\Illuminate\\Queue\\Jobs\\SyncJob(app(), '{}', 'redis', 'default');
        return [Ending::waitOf($job, [], 3), Ending::waitOf($other, ['createdAt' => time() - 600], 3)];""")
    assert found == [pytest.approx(630, abs=30), 3]


def test_a_statement_is_left_out_of_a_databases_error(php):
    message = php("""return History::cause('E', thrown(fn () => DB::table('nope')->insert(['card' => '4242'])));""")
    assert message["message"].endswith("no such table: nope")


def test_a_throw_that_a_middleware_turns_into_a_release_is_a_failure(php):
    [found] = lines(
        php,
        """$attempt = begun($job = popped());
        thrown(fn () => $attempt->runCode(null, function () { throw new \\LogicException('why'); }));
        $job->release();
        $add(Ending::of($attempt));""",
    )
    assert (found["outcome"], found["given_up"], found["exception"]) == ("failed", False, "LogicException")
