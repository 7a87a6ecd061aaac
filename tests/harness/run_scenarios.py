"""Runs `molecule test` for several scenarios at a time, and prints the output of each that fails."""

import argparse
import os
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from harness.container import LABEL, docker
from harness.paths import ROOT, SCENARIOS, TOOLS
from harness.playbook import PlayResult
from harness.scenario import RECORD, recorded_server

# A long scenario that started last would run on alone. One that is not listed starts before these.
LONGEST_FIRST = [
    *("once", "guard", "follow", "scheduler", "deaths", "accidents", "faults", "soak", "stalls", "changes"),
    *("evidence", "audit", "elastic", "pickup"),
    *("history", "install", "upgrade", "operations", "ubuntu", "horizon", "workers", "inspection", "plain", "laravel8"),
    *("command", "isolation", "holds", "refused", "default"),
]


def run(name: str, capture: bool) -> PlayResult:
    """Test one scenario, in a state folder of its own so that two runs of it do not meet."""
    print(f"Scenario {name}: started\n", end="", flush=True)  # in one write, as other threads print too
    started = time.monotonic()
    instance = f"{LABEL}-{secrets.token_hex(4)}"  # for a scenario that uses the Docker driver
    env = os.environ | {
        "PATH": f"{TOOLS}:{os.environ['PATH']}",
        "MOLECULE_COMMAND_BORDERS": "false",
        "STOKER_INSTANCE": instance,
    }
    if not sys.stdout.isatty():
        env["NO_COLOR"] = "1"
    with tempfile.TemporaryDirectory(prefix="stoker-molecule-") as state, tempfile.TemporaryFile("w+") as log:
        stream = log if capture else None
        done = subprocess.run(
            [TOOLS / "molecule", "--base-config", ".config/molecule/config.yml", "test", "--scenario-name", name],
            cwd=ROOT,
            env=env | {"ANSIBLE_HOME": state},
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
            check=False,
        )
        for record in Path(state).rglob(RECORD):
            if left_by_a_crash := recorded_server(record.parent):
                left_by_a_crash.remove()
        docker("rm", "--force", instance, check=False)
        log.seek(0)
        return PlayResult(done.returncode, log.read(), time.monotonic() - started)


def main() -> int:
    """Run the named scenarios, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    known = sorted(path.parent.name for path in SCENARIOS.glob("*/molecule.yml"))
    if unknown := set(options.names) - set(known):
        parser.error(f"no scenario {', '.join(sorted(unknown))}; there are: {', '.join(known)}")
    names = sorted(options.names or known, key=lambda name: LONGEST_FIRST.index(name) if name in LONGEST_FIRST else -1)

    results = {}
    with ThreadPoolExecutor(options.jobs) as pool:
        futures = {pool.submit(run, name, capture=len(names) > 1): name for name in names}
        try:
            for future in as_completed(futures):
                name = futures[future]
                results[name] = future.result()
                print(f"Scenario {name}: {'FAILED' if results[name].rc else 'passed'}", flush=True)
                if results[name].rc:
                    print(results[name].output, flush=True)
        finally:
            pool.shutdown(cancel_futures=True)

    for name in names:
        print(f"{'FAILED' if results[name].rc else 'passed'}  {results[name].seconds:4.0f} s  {name}")
    return int(any(result.rc for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
