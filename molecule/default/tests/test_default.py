"""An app given only by name and path gets workers that run its jobs."""

from testinfra.host import Host

from harness import Server


def test_supervisor_runs_and_starts_at_boot(host: Host) -> None:
    assert host.service("supervisor").is_running
    assert host.service("supervisor").is_enabled


def test_two_workers_run(server: Server) -> None:
    states = [process.state for name, process in server.processes().items() if name.startswith("shop-worker:")]
    assert states == ["RUNNING", "RUNNING"]


def test_a_job_runs_once_as_the_apps_user(server: Server) -> None:
    [job] = server.dispatch("shop")
    ledger = server.wait_for_jobs("shop", [job])
    assert ledger.events(job) == ["start", "end"]
    assert {entry.user for entry in ledger} == {"shop"}
