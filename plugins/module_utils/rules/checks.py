"""Run the rules. Importing this module fills the register."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..model.finding import Finding, Scope
from . import (
    command_rules,
    delivery_health,
    deploy_rules,
    evidence_health,
    fleet_rules,
    health_rules,
    hold_health,
    outcome_health,
    pickup,
    queue_health,
    supervised_rules,
    task_health,
    unit_rules,
    unparsed_rules,
    worker_health,
)
from .app_rules import APPS
from .horizon_rules import HORIZON
from .host_rules import HOSTS, Host
from .job_rules import JOBS
from .ordering import ORDERING
from .queue_rules import MEASUREMENTS, QUEUES, Flow
from .register import RULES
from .release_rules import RELEASES
from .resolve import ResolvedApp
from .schedule import SCHEDULE
from .store_rules import NEIGHBOURS, STORES
from .unmanaged_rules import check_unmanaged
from .worker_rules import WORKERS

__all__ = [
    "command_rules",
    "delivery_health",
    "deploy_rules",
    "evidence_health",
    "fleet_rules",
    "health_rules",
    "hold_health",
    "outcome_health",
    "pickup",
    "queue_health",
    "supervised_rules",
    "task_health",
    "unit_rules",
    "unparsed_rules",
    "worker_health",
]

WHOLE_HOST = Scope("", "this host")


def check_ordering(resolved: ResolvedApp) -> Iterator[Finding]:
    """What the validate_timeouts filter does in the queue_workers role."""
    for pool in resolved.pools:
        yield from ORDERING.check(pool.chain, pool.scope)


def check_settings(resolved: ResolvedApp) -> Iterator[Finding]:
    """Every rule about an app but the ordering."""
    for pool in resolved.pools:
        yield from WORKERS.check(pool, pool.scope)
    for rules in (APPS, STORES, JOBS, RELEASES, HORIZON, SCHEDULE):
        yield from rules.check(resolved, resolved.scope)


def check_app(resolved: ResolvedApp) -> list[Finding]:
    return [*check_ordering(resolved), *check_settings(resolved)]


def check_host(host: Host) -> Iterator[Finding]:
    yield from HOSTS.check(host, WHOLE_HOST)
    yield from NEIGHBOURS.check(host.resolved_apps, WHOLE_HOST)
    for resolved in host.resolved_apps:
        yield from check_unmanaged(host.survey, resolved)


def ignore_problem(entry: str) -> str | None:
    """Why this cannot stand in a list of ignored findings. It completes a sentence that starts with the list."""
    name, colon, rest = entry.partition(":")
    if name not in RULES:
        return None  # a warning, so that an inventory outlasts the rules that it names
    if colon and not rest:
        return f"has no class, queue or program after '{name}:'."
    return None if RULES[name].ignorable else f"cannot switch off {name}: fix what that finding names."


def normal_ignore(entry: str) -> str:
    """People write a class as PHP and YAML strings have it, with a backslash in front or each one doubled."""
    name, colon, rest = entry.partition(":")
    return name.strip() + colon + re.sub(r"\\+", r"\\", rest.strip()).lstrip("\\").removesuffix("::class")


def check_flow(flow: Flow) -> list[Finding]:
    """For `site` and `validate`, which know the other hosts."""
    return [*QUEUES.check(flow, flow.resolved.scope), *MEASUREMENTS.check(flow, flow.resolved.scope)]
