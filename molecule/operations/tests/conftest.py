"""Short ways to run the operator's playbooks."""

import json
from dataclasses import dataclass

import pytest

from harness import play


@dataclass
class Status:
    rc: int
    output: str
    report: dict

    def app(self, name, host="server"):
        return next(app for app in self.report["hosts"][host]["apps"] if app["name"] == name)

    def errors(self, name, host="server"):
        return {(each["id"], each["where"]) for each in self.app(name, host)["findings"] if each["severity"] == "error"}

    def states(self, name):
        return {process["name"]: process["state"] for process in self.app(name)["processes"]}


@pytest.fixture(scope="session", autouse=True)
def full_log(server):
    """Gives the scheduler something to rotate while the other tests run."""
    server.sh("seq 1000 >> /var/log/queue-workers/shop/shop.scheduler.log")


@pytest.fixture
def status(server, variables, tmp_path):
    def run(*arguments, hosts=None):
        file = tmp_path / "status.json"
        result = play(
            hosts or {server: variables}, "stoker.laravel.status", "-e", f"queue_status_report={file}", *arguments
        )
        assert file.exists(), result.output
        report = json.loads(file.read_text())
        file.unlink()
        return Status(result.rc, result.output, report)

    return run
