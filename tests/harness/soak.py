"""The soak: random changes and accidents under a steady load of jobs, with the promise checked after each."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from random import Random

from harness import soak_command, soak_follow, soak_holds, soak_pickup  # noqa: F401 - they add steps
from harness.server import Server
from harness.soak_site import KINDS, Fault, Site
from harness.soak_steps import ORDINARY, STEPS, Skipped
from harness.soak_tasks import EXCUSES
from harness.stores import STORES

STATUS_SHARE = 0.1  # of the steps, after which status is asked too


def draw(seed: int, steps: int, without: Collection[str] = ()) -> list[str]:
    """The names of a seed's steps."""
    weights = {name: step.weight for name, step in STEPS.items() if name not in without}
    return Random(seed).choices(list(weights), list(weights.values()), k=steps)


def soak(server: Server, store: str, seed: int, names: Sequence[str], kinds: Sequence[str] = KINDS) -> Counter[str]:
    """Take a bare server through the steps, and return the figures. A Fault ends with the command that replays it."""
    site = Site(server, store, seed, kinds)
    taken: list[str] = []
    try:
        site.change_seconds = site.apply("site").seconds
        if not site.status():
            raise Fault("status calls a newly provisioned server unhealthy")
        started, since = time.monotonic(), time.time()
        for name in names:
            taken.append(name)
            _take(site, name, len(taken), Random(f"{seed}:{len(taken)}"))
        site.figures["seconds in steps"] = round(time.monotonic() - started)
        site.stopped.clear()
        site.apply("control", queue_control_action="start")
        site.drain()
        site.check_remains()
        if faults := site.tasks.faults(since, time.time()):
            raise Fault("\n".join(faults))
        site.figures["minutes of the scheduler"] = len(site.tasks.minutes())
        site.figures["alerts"] = len(alerts := site.receiver.texts("alerts"))
        if alerts and ORDINARY.issuperset(names):
            raise Fault(f"ordinary steps caused an alert:\n{alerts[0]}")
    except Exception as error:
        where = f"step {len(taken)} ({taken[-1]})" if taken else "the first run"
        replay = f"python -m harness.soak --store {store} --seed {seed} --replay '{','.join(taken)}'"
        replay += f" --jobs {','.join(kinds)}" if kinds != KINDS else ""
        raise Fault(f"Seed {seed} on {store} failed at or after {where}:\n{error}\nReplay: {replay}") from error
    return site.figures + site.jobs.figures


def _take(site: Site, name: str, number: int, random: Random) -> None:
    started, since = time.monotonic(), time.time()
    ask_status = random.random() < STATUS_SHARE
    try:
        STEPS[name].action(site, random)
        outcome = "steps"
    except Skipped:
        outcome = "steps skipped"
    site.figures[outcome] += 1
    if name in EXCUSES:
        site.tasks.excuse(since, time.time())
    site.check_progress(site.confirm(f"{name} is over"))
    if ask_status:
        site.status()
    print(f"{number:4} {name:30} {time.monotonic() - started:5.1f} s{outcome.removeprefix('steps')}", flush=True)


def _names(known: Collection[str], text: str) -> list[str]:
    names = [name for name in text.split(",") if name]
    if unknown := set(names) - set(known):
        raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))} is not among: {', '.join(known)}")
    return names


def main() -> int:
    parser = argparse.ArgumentParser("python -m harness.soak", description=__doc__, epilog=f"Steps: {', '.join(STEPS)}")
    steps, kinds = partial(_names, STEPS), partial(_names, KINDS)
    parser.add_argument("--store", choices=STORES, default=STORES[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--without", type=steps, default=[], metavar="STEP,...", help="never draw these")
    parser.add_argument("--ordinary", action="store_true", help="draw no accident, and expect no alert")
    parser.add_argument("--replay", type=steps, metavar="STEP,...", help="take exactly these, and draw none")
    parser.add_argument("--jobs", type=kinds, default=KINDS, metavar="KIND,...", help="load only these kinds")
    parser.add_argument("--keep", action="store_true", help="leave the server running after a failure")
    options = parser.parse_args()
    if not options.jobs:
        parser.error("--jobs needs at least one kind")
    without = {*options.without, *(set(STEPS) - ORDINARY if options.ordinary else ())}
    names = draw(options.seed, options.steps, without) if options.replay is None else options.replay

    server, keep = Server.start(), False
    try:
        figures = soak(server, options.store, options.seed, names, options.jobs)
    except Fault as fault:
        keep = options.keep
        print(f"\n{fault}" + f"\nThe server is the container {server.name}." * keep, file=sys.stderr)
        return 1
    finally:
        if not keep:
            server.remove()
    print(f"\nSeed {options.seed} on {options.store} passed: no job was lost, or harmed without an excuse.")
    print("\n".join(f"{number:7}  {label}" for label, number in sorted(figures.items())))
    return 0


if __name__ == "__main__":
    sys.exit(main())
