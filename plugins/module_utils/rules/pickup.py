"""What keeps a worker from starting a job at once, and a program from scaling to zero."""

from __future__ import annotations

from collections.abc import Iterator

from ..model.activity import live_records
from ..model.pickup import Obstacle, Pickup, Unwatched
from .health_rules import HEALTH, Running
from .register import WARNING, Problem
from .resolve import Program, ResolvedApp

OBSTACLES = {
    Obstacle.LARAVEL: "the guard does not know this Laravel",
    Obstacle.DRIVER: "connection '{}' is on neither a database nor a single Redis",
    Obstacle.BLOCK_FOR: "connection '{}' sets block_for",
    Obstacle.TRANSACTIONS: "a job could start before its transaction commits. Set after_commit on connection '{}'",
}
# The cause, and the fix.
UNWATCHED = {
    Unwatched.DRIVER: (
        "the guard cannot watch this queue driver, Redis cluster, Laravel or app's own way to pop",
        "Leave scale_to_zero and instant_pickup out for this worker.",
    ),
    Unwatched.STORE: (
        "its store did not let its queues be watched",
        "The worker's log has the cause. Redis must be 6 or later, and allow HELLO and CLIENT TRACKING.",
    ),
    Unwatched.LOOKOUT: (
        "what watched its queues at zero has failed",
        "The worker's log has the cause. It is tried again after each idle minute.",
    ),
}


def pickup_notes(resolved: ResolvedApp) -> list[str]:
    """A line for each worker that polls although its instant_pickup is not false."""
    causes = ((program.name, _kept_off_by(resolved, program)) for program in resolved.programs)
    return [f"{name}: instant pickup is off, as {cause}." for name, cause in causes if cause]


def _kept_off_by(resolved: ResolvedApp, program: Program) -> str | None:
    if not program.worker or (setting := program.worker["instant_pickup"]) == Pickup.OFF:
        return None
    if not resolved.app["guard"]:
        return "guard is false"
    if setting == Pickup.OWN_SLEEP:
        return "its sleep is set"
    [pool] = program.pools
    config = pool.config or {}
    obstacle = Obstacle.DRIVER if config.get("cluster") else config.get("pickup_obstacle")
    counts = tuple(Obstacle) if setting == Pickup.AUTO else (Obstacle.LARAVEL, Obstacle.DRIVER)
    return OBSTACLES[obstacle].format(pool.connection) if obstacle and obstacle in counts else None


@HEALTH.rule("queues-unwatched", WARNING)
def queues_unwatched(running: Running) -> Iterator[Problem]:
    for row, activity in running.activities():
        spec, told = running.spec(row["program"]), {record["unwatched"] for record in live_records(activity)}
        if spec["scale_to_zero"]:
            what, harm = "does not scale to zero", "One worker keeps running, and no job is harmed."
        elif spec["instant_pickup"] == Pickup.ON:
            what, harm = "has no instant pickup", "A job waits for the next poll, as with a plain worker."
        else:
            continue
        for cause, fix in (texts for word, texts in UNWATCHED.items() if word in told):
            yield Problem(f"it {what}, as {cause}.", harm, fix, running.scope(row["program"]))
