"""Rules about one app on several hosts. Two hosts run the same app if they have its name and a store in common."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TypedDict

from ..model.finding import Scope
from . import connections
from .register import WARNING, Problem, RuleSet
from .resolve import ResolvedApp

LOCAL = "local-"
SHOWN_HOSTS = 10


class Deployment(TypedDict):
    """What the other hosts of a play get to know of an app."""

    scheduler: bool
    environment: str | None
    stores: list[str]  # its default queue's and its database
    queues: dict[str, str | None]  # each that it polls, as CONNECTION:QUEUE, with its store


def deployment(resolved: ResolvedApp) -> Deployment:
    default = connections.popped(resolved.boot, None)[1] or {}
    running = [pool for program in resolved.programs if program.processes for pool in program.pools]
    return {
        "scheduler": resolved.app["scheduler"],
        "environment": resolved.boot.get("environment"),
        "stores": list(filter(None, [default.get("store"), resolved.boot.get("database")])),
        "queues": {name: (pool.config or {}).get("store") for pool in running for name in pool.queue_names},
    }


def _same_store(ours: str | None, theirs: str | None, own: Deployment, other: Deployment) -> bool:
    """What one host calls localhost, another calls by that host's name."""
    if ours is None or theirs is None or ours.startswith(LOCAL) != theirs.startswith(LOCAL):
        return own["environment"] == other["environment"] or None in (own["environment"], other["environment"])
    return ours == theirs


def is_same_app(own: Deployment, other: Deployment) -> bool:
    unknown: list[str | None] = [None]
    pairs = itertools.product(own["stores"] or unknown, other["stores"] or unknown)
    return any(_same_store(ours, theirs, own, other) for ours, theirs in pairs)


def polled_for(resolved: ResolvedApp, other: Deployment) -> list[str]:
    """The queues of this app that the other host polls, under every connection of ours that reaches them."""
    own, known = deployment(resolved), resolved.boot.get("connections", {})
    found = set()
    for key, store in other["queues"].items():
        connection, _, queue = key.partition(":")
        for name, config in known.items():
            same_name = name == connection and _same_store(config.get("store"), store, own, other)
            if same_name or (store and config.get("store") == store):
                found.add(f"{name}:{queue}")
    return sorted(found)


def not_served_by(own: Deployment, other: Deployment) -> Deployment:
    """This host's queues and scheduler, without those that the other host has too."""

    def is_served(key: str, store: str | None) -> bool:
        return any(
            (key == theirs and _same_store(store, at, own, other))
            or (store and store == at and key.partition(":")[2] == theirs.partition(":")[2])
            for theirs, at in other["queues"].items()
        )

    return {
        **own,
        "scheduler": own["scheduler"] and not (other["scheduler"] and is_same_app(own, other)),
        "queues": {key: store for key, store in own["queues"].items() if not is_served(key, store)},
    }


FLEET = RuleSet[dict[str, list[str]]]()


@FLEET.rule("scheduler-hosts", WARNING)
def scheduler_hosts(hosts_by_app: dict[str, list[str]]) -> Iterator[Problem]:
    for app, hosts in hosts_by_app.items():
        if len(hosts) > 1:
            yield Problem(
                f"the scheduler runs on several hosts: {', '.join(hosts)}.",
                "Each scheduled task would run once on each of them.",
                "Set scheduler on one host only. If every task uses onOneServer(), ignore this finding.",
                Scope(app, app),
            )


HEARTBEAT = RuleSet[list[str]]()


@HEARTBEAT.rule("heartbeat-shared", WARNING)
def heartbeat_shared(hosts: list[str]) -> Iterator[Problem]:
    if len(hosts) > 1:
        more = f" and {len(hosts) - SHOWN_HOSTS} more" if hosts[SHOWN_HOSTS:] else ""
        yield Problem(
            f"several hosts have the same heartbeat URL: {', '.join(hosts[:SHOWN_HOSTS])}{more}.",
            "While one of them is well, the death of another goes unnoticed.",
            "Give each host its own queue_workers_heartbeat_url, in host_vars or with inventory_hostname in it.",
        )
