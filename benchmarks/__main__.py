"""Runs the chosen benchmarks and prints Markdown tables."""

import argparse
import fnmatch
import os
import platform
import sys
from functools import partial
from importlib.metadata import version

from benchmarks import overhead, promise
from benchmarks.bursts import bursts
from benchmarks.cases import CASES
from benchmarks.command import command
from benchmarks.following import following, watching
from benchmarks.frozen import frozen_store
from benchmarks.history import history
from benchmarks.inspection import measure_inspection
from benchmarks.kill import kill
from benchmarks.measure import HEADER, measure
from benchmarks.pickup import idle_queries, pickup, zero
from benchmarks.scheduler import scheduler
from benchmarks.verbs import verbs
from harness import images

QUICK = ["site-3", "site-30"]


def inspection() -> promise.Table:
    rows = [(label, f"{added:.2f} s", f"{target:g} s") for label, added, target in measure_inspection()]
    return [("App", "Inspection adds", "Target"), *rows]


OTHERS = {"inspection": inspection, "wait": promise.wait, "outage": promise.outage, "faults": promise.faults}
OTHERS |= {"bursts": bursts, "guard": overhead.guard, "watchdog": overhead.watchdog, "checks": overhead.checks}
OTHERS |= {"large-status": overhead.large_status, "kill": kill, "history": history, "scheduler": scheduler}
OTHERS |= {"following": following, "watching": watching, "frozen-store": frozen_store}
OTHERS |= {"pickup": pickup, "idle-queries": idle_queries, "zero": zero, "verbs": verbs}
OTHERS |= {f"command-{programs}": partial(command, programs) for programs in (3, 300)}


def show(table: promise.Table) -> None:
    header, *rows = table
    print("\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), end="\n\n", flush=True)


def main() -> None:
    known = [*CASES, *OTHERS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=QUICK, help=f"all, or names or globs of: {', '.join(known)}")
    patterns = ["*" if pattern == "all" else pattern for pattern in parser.parse_args().patterns]
    if unknown := [pattern for pattern in patterns if not fnmatch.filter(known, pattern)]:
        parser.error(f"no case {', '.join(unknown)}; there are: {', '.join(known)}")
    chosen = [name for name in known if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)]

    print(
        f"ansible-core {version('ansible-core')} over SSH to {images.select().name}; "
        f"{os.cpu_count()} {platform.machine()} cores shared by controller and servers.\n"
    )
    rows = []
    for name in filter(CASES.__contains__, chosen):
        print(name, file=sys.stderr)
        rows += measure(name, CASES[name])
    if rows:
        show([HEADER, *rows])
    for name in filter(OTHERS.__contains__, chosen):
        show(OTHERS[name]())


if __name__ == "__main__":
    main()
