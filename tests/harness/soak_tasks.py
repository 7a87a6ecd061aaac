"""The soak's scheduled tasks, which have a ledger of their own."""

from collections import Counter
from itertools import pairwise

from harness.server import Server
from harness.soak_probe import STORAGE

LEDGER = f"{STORAGE}/tasks"
SCHEDULE = f"""
$schedule = app(Illuminate\\Console\\Scheduling\\Schedule::class);
$note = fn ($word) => fn () => file_put_contents('{LEDGER}', "$word " . microtime(true) . "\\n", FILE_APPEND) > 0;
$tell = fn ($word) => "echo $word \\$(date +%s.%N) >> {LEDGER}";
$schedule->call($note('minute'))->name('minute');
$schedule->exec("({{$tell('start')}}; sleep 12 && {{$tell('end')}})")->withoutOverlapping()->runInBackground();
$schedule->call($note('beat'))->name('beat')->everyTenSeconds();
"""
BEATS = 6
TICK_TAKES = 10


class Tasks:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.excused: set[int] = set()

    def entries(self) -> list[tuple[str, float]]:
        lines = self.server.sh(f"cat {LEDGER}", check=False).stdout.split("\n")[:-1]
        return [(word, float(time)) for word, time in map(str.split, lines)]

    def excuse(self, since: float, until: float) -> None:
        """A tick need not work in this time: the store is away, the release is broken, or the host is drained."""
        self.excused |= set(range(int(since - TICK_TAKES) // 60 + 1, int(until) // 60 + 1))

    def faults(self, since: float, until: float) -> list[str]:
        entries = self.entries()
        counts = Counter((word, int(time // 60)) for word, time in entries)
        found = [
            f"{word} came {count} times in the minute at {60 * minute}"
            for (word, minute), count in counts.items()
            if count > {"minute": 1, "start": 1, "beat": BEATS}.get(word, count)
        ]
        wanted = set(range(int(since // 60) + 1, int((until - TICK_TAKES) // 60) + 1)) - self.excused
        found += [
            f"the minute at {60 * minute} was skipped" for minute in sorted(wanted) if not counts["minute", minute]
        ]
        runs = [entry for entry in entries if entry[0] in ("start", "end")]
        return found + [f"the task at {a[1]} was cut short or overlapped" for a, b in pairwise(runs) if a[0] == b[0]]
