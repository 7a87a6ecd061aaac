"""Times the cases of cases.py and prints a Markdown table."""

import argparse
import fnmatch
import os
import platform
import sys
from importlib.metadata import version

from benchmarks.cases import CASES
from benchmarks.measure import Row, measure
from harness import images


def table_line(case: str, row: Row) -> str:
    """One step's figures."""
    baseline = f"{row.baseline:.2f} s | {row.baseline / row.seconds:.1f}x" if row.baseline else "- | -"
    ping = f"{row.ping:.2f} s | {row.seconds / row.ping:.1f}x"
    return f"| {case} | {row.label} | {row.seconds:.2f} s | {baseline} | {ping} |"


def main() -> None:
    """Measure the chosen cases."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("patterns", nargs="*", default=["*"], help=f"names or globs of: {', '.join(CASES)}")
    options = parser.parse_args()
    if unknown := [pattern for pattern in options.patterns if not fnmatch.filter(CASES, pattern)]:
        parser.error(f"no case {', '.join(unknown)}; there are: {', '.join(CASES)}")

    lines = []
    for name, case in CASES.items():
        if any(fnmatch.fnmatch(name, pattern) for pattern in options.patterns):
            print(name, file=sys.stderr)
            lines += [table_line(name, row) for row in measure(case, options.rounds)]

    print(
        f"\nMedians of {options.rounds}, over SSH with pipelining: ansible-core {version('ansible-core')}, "
        f"{images.select().name}, {os.cpu_count()} {platform.machine()} cores shared by controller and server.\n"
    )
    print("| Case | Run | Collection | Baseline | Speed-up | Ping | Collection / ping |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
