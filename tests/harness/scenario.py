"""A scenario's scenario.yml, shared by molecule's steps and by a plain pytest run."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from harness import images
from harness.server import Server

# Not beside molecule.yml, where ansible-lint would take it for a playbook.
SETTINGS = "tests/scenario.yml"
RECORD = "server.json"


@dataclass(frozen=True)
class Scenario:
    """The keys of scenario.yml."""

    image: str | None = None
    systemd: bool = True
    deploy: list[dict[str, Any]] = field(default_factory=list)
    shell: str = ""
    variables: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, folder: Path) -> Scenario:
        """Read the scenario in `folder`."""
        return cls(**(yaml.safe_load((folder / SETTINGS).read_text()) or {}))

    def start(self) -> Server:
        """Boot the scenario's server."""
        return Server.start(self.image, systemd=self.systemd)

    def prepare(self, server: Server) -> None:
        """Deploy the apps, then run the script."""
        for app in self.deploy:
            server.deploy(**app)
        if self.shell:
            server.sh(self.shell)


def recorded_server(state: Path) -> Server | None:
    """The server that molecule's create step noted in its state folder."""
    if not (state / RECORD).exists():
        return None
    record = json.loads((state / RECORD).read_text())
    return Server(record["name"], images.IMAGES[record["image"]], systemd=record["systemd"])


def molecule_server() -> Server | None:
    """The scenario's server, if this process runs under molecule."""
    state = os.environ.get("MOLECULE_EPHEMERAL_DIRECTORY")
    return recorded_server(Path(state)) if state else None


def molecule_step(step: str) -> None:
    """Do molecule's create, prepare or destroy."""
    scenario = Scenario.load(Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"]))
    state = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])
    server = recorded_server(state)
    if step == "create" and not server:
        server = scenario.start()
        record = {"name": server.name, "image": server.image.name, "systemd": server.systemd}
        (state / RECORD).write_text(json.dumps(record))
        inventory = {"all": {"hosts": {server.hostname: server.connection | scenario.variables}}}
        (state / "inventory" / "server.yml").write_text(yaml.safe_dump(inventory, sort_keys=False))
    elif step == "prepare" and server:
        scenario.prepare(server)
    elif step == "destroy" and server:
        server.remove()
        (state / RECORD).unlink()
