"""Which launchers the scaler asks for what. They, and the host's memory, are stand-ins."""

from types import SimpleNamespace

import pytest

from plugins.module_utils.host import resources
from plugins.module_utils.watchdog import scaling
from plugins.module_utils.watchdog.processes import Launchers, Watched
from plugins.module_utils.watchdog.scaler import MEGABYTE, Scaler
from readings import NOW, record

SPEC = {"name": "shop-worker", "processes": 1, "max_processes": 5, "max_memory": None, "memory": 128}
NO_PROCESS = 9_000_000


class StandIns(Launchers):
    """The launcher of each slot has that slot's number as its id."""

    def __init__(self):
        self.states, self.asked = dict.fromkeys(range(1, 5), "standing_by"), []
        self.runnable = set()
        self.folder = SimpleNamespace(slot_state=self.states.get)

    def of(self, spec, slot):
        return SimpleNamespace(pid=slot, runs=slot in self.runnable)

    def ask(self, pid, request):
        self.asked.append((pid, request))
        self.states[pid] = "running"


def worker(slot, **fields):
    proc = SimpleNamespace(pid=NO_PROCESS, group=slot)
    return Watched(proc, 1000, record(process=f"shop-worker_{slot:02d}", **fields), 0)


def busy(slot):
    return worker(slot, state="job", idle=False, since=NOW)


@pytest.fixture
def free_memory(monkeypatch):
    monkeypatch.setattr(resources, "memory", lambda: 1000)
    monkeypatch.setattr(Scaler, "of_host", set())
    return lambda megabytes: monkeypatch.setattr(resources, "available_memory", lambda: megabytes * MEGABYTE)


def after_a_burst(waiting, launchers=None):
    scaler = Scaler(launchers or StandIns())
    scaler.scaling.hear(record(waiting=waiting, counted=NOW))
    for now in (NOW, NOW + 2 * scaling.BUSY_FOR):
        scaler.scale(SPEC, [busy(0)], now)
    return scaler


@pytest.mark.parametrize(("waiting", "megabytes", "woken"), [(2, 900, 2), (50, 900, 4), (50, 400, 2), (50, 200, 0)])
def test_as_many_wake_as_jobs_wait_and_fit(free_memory, waiting, megabytes, woken):
    free_memory(megabytes)
    assert after_a_burst(waiting).launchers.asked == [(slot + 1, "wake") for slot in range(woken)]


def test_programs_share_the_hosts_memory(free_memory):
    free_memory(900)
    assert [len(each.launchers.asked) for each in [after_a_burst(50), after_a_burst(50)]] == [4, 2]


def test_only_one_that_stands_by_is_woken(free_memory):
    free_memory(900)
    launchers = StandIns()
    launchers.states.update({1: "waiting_for_stop", 2: "leaving", 4: None})
    assert after_a_burst(50, launchers).launchers.asked == [(3, "wake"), (4, "wake")]


def test_idle_spares_leave_after_a_while_and_the_others_stay(free_memory):
    free_memory(900)
    scaler = after_a_burst(3)
    scaler.launchers.asked.clear()
    workers = [worker(0), worker(1), worker(2), busy(3)]
    scaler.scale(SPEC, workers, NOW + 1)
    assert scaler.launchers.asked == []
    scaler.scale(SPEC | {"processes": 2}, workers, NOW + 1 + scaling.LINGER)
    assert scaler.launchers.asked == [(2, "stop")]


@pytest.mark.parametrize(("state", "waits", "is_cautious"), [("running", True, False), ("standing_by", False, True)])
def test_a_spare_that_crashes_as_it_boots_holds_growth_back(free_memory, state, waits, is_cautious):
    free_memory(900)
    scaler = after_a_burst(1)
    scaler.launchers.states[1] = state
    scaler.scale(SPEC, [busy(0)], NOW + 5)
    assert (bool(scaler.woken), scaler.scaling.cautious_until > NOW) == (waits, is_cautious)


def test_a_launcher_that_waits_for_a_core_has_not_crashed(free_memory):
    free_memory(900)
    scaler = after_a_burst(1)
    scaler.launchers.states[1], scaler.launchers.runnable = "standing_by", {1}
    scaler.scale(SPEC, [busy(0)], NOW + 5)
    assert (list(scaler.woken), scaler.scaling.cautious_until > NOW) == ([1], False)
