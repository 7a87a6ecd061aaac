"""Timing of one case."""

import contextlib
import statistics
import sys
import time
from collections import defaultdict

from benchmarks.cases import PING, Case, Step
from harness import Server, play, wait_for
from harness.playbook import PlayResult

HEADER = ("Case", "Run", "Collection", "Plain", "Speed-up", "Ping", "Collection / ping", "Controller")
Samples = dict[str, list[PlayResult]]


def measure(name: str, case: Case) -> list[tuple[str, ...]]:
    """Rows of medians. The two sides alternate, so that a busy spell of the machine meets both."""
    own: Samples = defaultdict(list)
    baseline: Samples = defaultdict(list)
    for _ in range(case.rounds):
        for steps, samples in ((case.steps, own), (case.baseline, baseline)):
            if steps:
                _run_on_new_servers(case, steps, samples)
    ping, rows = _median(own.pop("ping")), []
    for label, results in own.items():
        seconds, plain = _median(results), _median(baseline[label]) if label in baseline else None
        compared = (f"{plain:.2f} s", f"{plain / seconds:.1f}x") if plain else ("", "")
        memory = f"{max(result.megabytes for result in results)} MB"
        rows.append((name, label, f"{seconds:.2f} s", *compared, f"{ping:.2f} s", f"{seconds / ping:.1f}x", memory))
    return rows


def _median(results: list[PlayResult]) -> float:
    return statistics.median(result.seconds for result in results)


def _run_on_new_servers(case: Case, steps: list[Step], samples: Samples) -> None:
    with contextlib.ExitStack() as stack:
        servers = [stack.enter_context(Server.start(hostname=f"web{n}")) for n in range(case.hosts)]
        for server in servers:
            case.prepare(server)
        # The first ping opens the SSH connections that all runs share.
        for step in [Step(None, PING, {}), *steps, Step("ping", PING, {}, repeat=3)]:
            for server in servers:
                settle(server)
            for _ in range(step.repeat):
                result = play(dict.fromkeys(servers, step.variables), step.playbook, *case.arguments).ok()
                if bool(result.changed) != step.changes:
                    raise RuntimeError(f"{step.playbook}, {step.label}: changed={result.changed}\n{result.output}")
                if step.label:
                    print(f"  {step.playbook}, {step.label}: {result.seconds:.2f} s", file=sys.stderr)
                    samples[step.label].append(result)


def settle(server: Server) -> None:
    """Wait for workers that are still booting, which would slow the next run. RUNNING does not tell."""

    def spent() -> float:
        ticks = server.sh("cat /proc/[0-9]*/stat | awk '/\\(php/ {sum += $14 + $15} END {print sum + 0}'", check=False)
        return int(ticks.stdout) / 100

    def quiet() -> bool:
        before = spent()
        time.sleep(0.5)
        return spent() - before < 0.3 and all(process.state == "RUNNING" for process in server.processes().values())

    wait_for(quiet, 300)
