"""What is measured. To add a case, add it to CASES."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from harness import Server

PLAIN = "benchmarks/playbooks/plain.yml"
PING = "benchmarks/playbooks/ping.yml"


@dataclass(frozen=True)
class Step:
    """One run. With no label it only sets the scene; `changes` says whether its recap must show a change."""

    label: str | None
    playbook: str
    variables: Mapping[str, object]
    changes: bool


@dataclass(frozen=True)
class Case:
    """`steps` and `baseline` each run on a new server, after `prepare`. Steps with the same label are compared."""

    prepare: Callable[[Server], None]
    steps: list[Step]
    baseline: list[Step]


def deploy(server: Server, apps: int) -> None:
    """Deploy the apps that `inventory` lists."""
    for app in range(apps):
        server.deploy(f"app{app}")


def inventory(programs: int, apps: int, first_timeout: int = 60) -> dict[str, object]:
    """Programs of one process and one queue each, dealt out over the apps."""
    workers = [
        {"name": f"worker{n}", "queue": f"queue{n}", "processes": 1, "timeout": 60 if n else first_timeout}
        for n in range(programs)
    ]
    return {
        "queue_workers_apps": [
            {"name": f"app{app}", "path": f"/srv/app{app}/current", "workers": workers[app::apps]}
            for app in range(apps)
        ]
    }


def site(programs: int, apps: int = 1) -> Case:
    """Provisioning, against the plain playbook."""

    def steps(playbook: str) -> list[Step]:
        return [
            Step("first run", playbook, inventory(programs, apps), changes=True),
            Step("no change", playbook, inventory(programs, apps), changes=False),
            Step("one program changed", playbook, inventory(programs, apps, first_timeout=50), changes=True),
        ]

    return Case(partial(deploy, apps=apps), steps("site.yml"), steps(PLAIN))


CASES = {
    "site-3": site(3),
    "site-30": site(30),
}
