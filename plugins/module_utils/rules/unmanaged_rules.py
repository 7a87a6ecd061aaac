"""What validation says of an app's workers under systemd, in a crontab or in its schedule.

All of it is a warning. A refused run would not stop such a worker; it would only keep the managed ones on old code,
and keep `site` from starting the workers that are to replace it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..model.boot import Boot
from ..model.finding import Finding, Scope
from ..model.survey import Survey
from ..model.unmanaged import NO_LIMIT, Unit, UnmanagedWorker, describe, how_to_retire
from . import connections
from .ordering import ORDERING, Chain, Seconds
from .register import WARNING, Problem, RuleSet
from .resolve import LARAVEL_TIMEOUT, ResolvedApp

UNMANAGED = RuleSet[UnmanagedWorker]()


class Poller(NamedTuple):
    """The worker itself, or one of its Horizon's supervisors."""

    supervisor: str
    connection: str | None
    queue: str | None
    timeout: Seconds


@UNMANAGED.rule("unmanaged-program", WARNING)
def unmanaged_program(worker: UnmanagedWorker) -> Iterator[Problem]:
    yield Problem(
        f"{_label(worker)} {'also runs' if worker['command'] else 'seems to run'} this app's queues.",
        "A deploy does not restart it, and status does not watch it.",
        "Run the audit playbook for the variables that replace it. Once those workers are up, "
        f"{how_to_retire(worker['manager'], worker['unit'])}.",
    )


def check_unmanaged(survey: Survey, resolved: ResolvedApp) -> Iterator[Finding]:
    name = resolved.app["name"]
    for worker in survey["unmanaged"].get(name, []):
        yield from UNMANAGED.check(worker, resolved.scope)
        boot = resolved.boot if worker["boot"] is None else worker["boot"]
        for poller in _pollers(worker, boot):
            where = _label(worker) + (f", Horizon's {poller.supervisor}" if poller.supervisor else "")
            for finding in ORDERING.check(_chain(worker, poller, boot, resolved.margin), Scope(name, where)):
                yield replace(in_systemds_terms(finding), severity=WARNING)


def stop_limit(unit: Unit | None) -> Seconds:
    if not unit:
        return Seconds(NO_LIMIT, "no limit")
    given = {"TimeoutStopSec", "TimeoutSec"} & set(unit["settings"])
    return Seconds(unit["stop_limit"], "set in the unit" if given else "systemd's default")


def in_systemds_terms(finding: Finding) -> Finding:
    what, fix = (text.replace("stopwaitsecs", "TimeoutStopSec") for text in (finding.what, finding.fix))
    return replace(finding, what=what, fix=fix)


def _label(worker: UnmanagedWorker) -> str:
    return describe(worker["manager"], worker["name"], worker["location"])


def _pollers(worker: UnmanagedWorker, boot: Boot) -> Iterator[Poller]:
    options = worker["arguments"]["options"]
    if worker["command"] == "horizon":
        for each in (boot.get("horizon") or {}).get("supervisors", []):
            timeout = Seconds(each["timeout"], "config/horizon.php")
            yield Poller(each["name"], each["connection"], each["queue"], timeout)
    elif worker["command"]:
        source = "--timeout" if "timeout" in options else "Laravel's default"
        timeout = Seconds(int(float(options.get("timeout", LARAVEL_TIMEOUT))), source)
        yield Poller("", worker["arguments"]["connection"], options.get("queue"), timeout)


def _chain(worker: UnmanagedWorker, poller: Poller, boot: Boot, margin: int) -> Chain:
    name, config = connections.popped(boot, poller.connection)
    queues = poller.queue.split(",") if poller.queue else connections.default_queues(boot, poller.connection)
    return Chain(
        longest_job=None,
        timeout=poller.timeout,
        retry_after=connections.retry_after(boot, name, config) if name and config else None,
        stopwaitsecs=stop_limit(worker["unit"]),
        block_for=connections.block_for(config, len(queues)) if config else 0,
        margin=margin,
        hand_written=not poller.supervisor,
    )
