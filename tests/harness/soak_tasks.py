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
BEATS = 7  # six, and the last of the minute before
TICK_TAKES = 10
# The steps in which a tick need not work: the store is away, the release is broken, or nothing is to run.
EXCUSES = {"restart-store", "restart-both", "outage", "long-outage", "read-only-store", "frozen-store"}
EXCUSES |= {"broken-deploy", "forgotten-maintenance", "drain"}


class Tasks:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.excused: set[int] = set()

    def entries(self) -> list[tuple[str, float]]:
        lines = self.server.sh(f"cat {LEDGER}", check=False).stdout.split("\n")[:-1]
        return [(word, float(time)) for word, time in map(str.split, lines)]

    def excuse(self, since: float, until: float) -> None:
        self.excused |= set(range(int(since - TICK_TAKES) // 60 + 1, int(until) // 60 + 1))

    def minutes(self) -> Counter[int]:
        """A tick that a boot has started at the end of its minute may write in the next."""
        ticked: Counter[int] = Counter()
        times = [time for word, time in self.entries() if word == "minute"]
        for time, later in pairwise([*times, 0]):
            minute = int(time // 60)
            is_late = time % 60 < TICK_TAKES and later // 60 == minute and not ticked[minute - 1]
            ticked[minute - is_late] += 1
        return ticked

    def faults(self, since: float, until: float) -> list[str]:
        entries, ticked = self.entries(), self.minutes()
        wanted = set(range(int(since // 60) + 1, int((until - 2 * TICK_TAKES) // 60) + 1)) - self.excused
        found = [f"the minute at {60 * minute} was skipped" for minute in sorted(wanted) if not ticked[minute]]
        found += [f"the minute at {60 * minute} ran {count} times" for minute, count in ticked.items() if count > 1]
        beats = Counter(int(time // 60) for word, time in entries if word == "beat")
        found += [f"the minute at {60 * minute} had {count} beats" for minute, count in beats.items() if count > BEATS]
        runs = [entry for entry in entries if entry[0] in ("start", "end")]
        return found + [f"the task at {a[1]} was cut short or overlapped" for a, b in pairwise(runs) if a[0] == b[0]]
