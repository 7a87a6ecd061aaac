"""What the other hosts of a play have told of their apps."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ...module_utils.model.manifest import Manifest
from ...module_utils.rules.fleet_rules import Deployment, deployment, is_same_app, polled_for
from ...module_utils.rules.resolve import ResolvedApp


@dataclass
class Peers:
    own: str
    deployments: dict[str, dict[str, Deployment]]  # by host and app, with this host's own
    inventory: Collection[str]
    complete: bool  # no host of the play is still to be inspected
    same_heartbeat: Collection[str] = ()  # the hosts with this one's heartbeat URL, and itself

    def schedulers_of(self, resolved: ResolvedApp) -> list[str]:
        """The hosts that run the app's scheduler, if this one does."""
        name, own = resolved.app["name"], deployment(resolved)
        return [
            host
            for host, apps in self.deployments.items()
            if own["scheduler"] and name in apps and apps[name]["scheduler"] and is_same_app(own, apps[name])
        ]

    def polled_for(self, resolved: ResolvedApp, installed: Manifest | None) -> dict[str, list[str]]:
        """The app's queues that each other host polls. Of a host outside this run, what it last told still holds."""
        name = resolved.app["name"]
        told = installed["elsewhere"] if installed else {}
        found = {host: each for host, each in told.items() if host in self.inventory and host not in self.deployments}
        found |= {host: polled_for(resolved, apps[name]) for host, apps in self.deployments.items() if name in apps}
        own = {queue for pool in resolved.pools for queue in pool.queue_names}
        others = {
            host: [queue for queue in queues if queue not in own] for host, queues in found.items() if host != self.own
        }
        # One host for each queue is enough, and keeps a new host from changing all the others.
        first: dict[str, str] = {}
        for host in sorted(others):
            first |= {queue: host for queue in others[host] if queue not in first}
        return {host: [queue for queue in first if first[queue] == host] for host in set(first.values())}
