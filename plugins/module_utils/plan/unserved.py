"""What a drain of one host leaves with no host, as far as the others have been asked."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..rules.fleet_rules import Deployment, not_served_by


@dataclass
class Unserved:
    apps: dict[str, Deployment]
    silent: list[str] = field(default_factory=list)  # hosts that could not be asked

    @property
    def open(self) -> list[str]:
        """The apps for which another host is still sought."""
        return [name for name, each in self.apps.items() if each["queues"] or each["scheduler"]]

    def hear(self, served: dict[str, Deployment]) -> None:
        self.apps = {
            name: not_served_by(own, served[name]) if name in served else own for name, own in self.apps.items()
        }

    def warnings(self) -> list[str]:
        doubt = f" These hosts could not be asked: {', '.join(self.silent)}." if self.silent else ""
        return [f"the drain of {name} leaves no host for: {self.work(name)}.{doubt}" for name in self.open]

    def work(self, app: str) -> str:
        return ", ".join([*sorted(self.apps[app]["queues"]), *["the schedule"] * self.apps[app]["scheduler"]])
