"""Timing of one case."""

import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass

from benchmarks.cases import PING, Case, Step
from harness import Server, wait_for


@dataclass(frozen=True)
class Row:
    """Median seconds of one step, of the baseline's step of that label, and of a bare ping playbook."""

    label: str
    seconds: float
    baseline: float | None
    ping: float


def measure(case: Case, rounds: int) -> list[Row]:
    """Alternate between the two sides, so that a busy spell of the machine meets both."""
    own: dict[str, list[float]] = defaultdict(list)
    baseline: dict[str, list[float]] = defaultdict(list)
    pings = []
    for _ in range(rounds):
        for steps, samples in ((case.steps, own), (case.baseline, baseline)):
            if steps:
                pings.append(_run_on_new_server(case, steps, samples))
    medians = {label: statistics.median(times) for label, times in baseline.items()}
    ping = statistics.median(pings)
    return [Row(label, statistics.median(times), medians.get(label), ping) for label, times in own.items()]


def _run_on_new_server(case: Case, steps: list[Step], samples: dict[str, list[float]]) -> float:
    """Add each step's time to `samples`, and return a ping's time."""
    with Server.start() as server:
        case.prepare(server)
        server.play(PING).ok()  # Opens the SSH connection that all runs share.
        for step in steps:
            result = server.play(step.playbook, step.variables).ok()
            if bool(result.changed) != step.changes:
                raise RuntimeError(f"{step.playbook}, {step.label}: changed={result.changed}\n{result.output}")
            if step.label:
                print(f"  {step.playbook}, {step.label}: {result.seconds:.2f} s", file=sys.stderr)
                samples[step.label].append(result.seconds)
            # Workers that are still booting would slow the next run.
            wait_for(lambda: all(process.state == "RUNNING" for process in server.processes().values()), 120)
        return server.play(PING).ok().seconds
