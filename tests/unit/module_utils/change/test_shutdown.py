"""A machine's stop, with Supervisor already down and stand-ins for the runs of tasks."""

import time

import pytest

from plugins.module_utils.change import shutdown
from plugins.module_utils.host import files, tasks
from plugins.module_utils.host.supervisord import SHUTDOWN_LOCK, SupervisordDown
from plugins.module_utils.model import paths
from plugins.module_utils.model.tasks import SHUTDOWN_LIMIT, Run, RunKind


@pytest.fixture
def stop(tmp_path, monkeypatch):
    """Takes each run's first and last second. Returns the seconds that passed, and what held in each."""

    def down(_):
        raise SupervisordDown

    def run(**runs):
        held = []
        monkeypatch.setattr(time, "monotonic", lambda: len(held))
        monkeypatch.setattr(
            time, "sleep", lambda _: held.append((files.is_locked(SHUTDOWN_LOCK), tasks.HALTED.exists()))
        )
        monkeypatch.setattr(
            shutdown,
            "_runs",
            lambda: [Run(name, RunKind.TASK, [], 0, True) for name, (a, b) in runs.items() if a <= len(held) < b],
        )
        shutdown.shut_down(machine_stops=True)
        return held

    for name in ("RUN", "MANIFESTS"):
        monkeypatch.setattr(paths, name, str(tmp_path))
    monkeypatch.setattr(tasks, "HALTED", tmp_path / "halted")
    monkeypatch.setattr(shutdown, "load", lambda: None)
    monkeypatch.setattr(shutdown, "Supervisord", down)
    return run


def test_minutes_go_on_for_a_running_task_and_the_checks_know_of_the_stop_throughout(stop):
    assert stop(running=(0, 3), begun_meanwhile=(2, 5)) == [(True, False)] * 3 + [(True, True)] * 2


def test_a_task_that_never_ends_is_waited_for_up_to_the_limit(stop):
    assert len(stop(endless=(0, 10**6))) == SHUTDOWN_LIMIT
