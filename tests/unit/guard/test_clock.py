"""The clock of the records."""

STALL_AFTER_FIRST_READING = """
    function file_get_contents(string $path): string {
        static $calls = 0;
        $text = \\file_get_contents($path);
        $calls++ || sleep(1);
        return $text;
    }
"""


def test_a_stall_just_after_a_reading_does_not_set_it_back(php):
    started = "$started = (float) \\file_get_contents('/proc/uptime');"
    assert php(f"{STALL_AFTER_FIRST_READING} {started} return Clock::now() > $started + 0.9;")
