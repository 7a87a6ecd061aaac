"""A rollout against a simulated host."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugins.module_utils.change.goal import Goal, unknown_expectation
from plugins.module_utils.change.rollout import Phase, Rollout
from readings import RELEASE, record
from simulated_host import NAME, SimulatedHost, spec

ENOUGH_STEPS = 2000


class Run:
    """One rollout of the host's file. It checks the number of workers after each step."""

    def __init__(self, host, blocked=False, **goal):
        self.host, self.blocked = host, blocked
        self.rollout = Rollout(Goal(NAME, host.file, **goal), host.stale, host, host.look())
        self.phases = [self.rollout.phase]

    def steps(self, count):
        for _ in range(count):
            if self.rollout.done:
                break
            self.rollout.step(self.host.look(), self.blocked)
            self.phases += [self.rollout.phase] * (self.rollout.phase != self.phases[-1])
            self.host.tick()
            assert_no_worker_too_many(self.host)
        return self

    def finish(self):
        assert self.steps(ENOUGH_STEPS).rollout.done
        return self

    @property
    def failure(self):
        return self.rollout.verifier.failure and self.rollout.verifier.failure.why


def assert_no_worker_too_many(host):
    """While a program shrinks, the old number holds until its workers have left."""
    workers = [each for each in host.workers if each.spec["kind"] == "worker"]
    assert len(workers) <= max((each.spec["processes"] for each in workers), default=0)


def running(file=None):
    host = SimulatedHost(file or spec())
    Run(host).finish()
    return host


def test_a_first_start_is_done_as_soon_as_each_worker_has_polled():
    host = SimulatedHost(spec())
    assert Run(host).finish().phases == [Phase.DRAIN, Phase.VERIFY, Phase.DONE]
    assert [each.state for each in host.workers] == ["STARTING", "STARTING"]


def test_nothing_is_restarted_without_a_change():
    host = running()
    pids = [each.pid for each in host.workers]
    assert Run(host).finish().phases == [Phase.VERIFY, Phase.DONE]
    assert [each.pid for each in host.workers] == pids


def test_a_handover_fills_the_free_slot_while_a_job_runs():
    host = running()
    host.give_job(0, 30)
    host.file = spec(version=1)
    run = Run(host).steps(40)
    assert [(each.slot, each.spec["version"]) for each in host.workers] == [(0, 0), (1, 1)]
    assert run.rollout.waits_only_for_jobs(host.now)
    assert run.finish().phases == [Phase.DRAIN, Phase.HAND_OVER, Phase.VERIFY, Phase.DONE]
    assert list(host.groups) == [NAME]


def test_a_single_worker_waits_for_every_old_one():
    host = running(spec(3))
    host.give_job(2, 30)
    host.file = spec(1)
    Run(host).steps(100)
    assert [each.slot for each in host.workers] == [2]


def test_a_single_worker_waits_for_a_program_that_it_succeeds():
    host = SimulatedHost(spec(1))
    run = Run(host, blocked=True).steps(100)
    assert host.workers == []
    run.blocked = False
    assert len(run.finish().host.workers) == 1


def test_a_restart_keeps_the_group_and_lets_supervisor_finish():
    host = running()
    host.give_job(0, 30)
    run = Run(host, restart=True, release=RELEASE).steps(40)
    assert run.rollout.finishes_by_itself
    assert (run.finish().phases[0], Phase.DRAIN in run.phases, run.failure) == (Phase.RESTART, False, None)


def test_a_restart_waits_for_a_job_that_outlasts_stopwaitsecs_within_its_own_limit():
    host = running()
    host.give_job(0, 300)
    assert Run(host, restart=True).finish().failure is None


def test_horizon_hands_over_at_once():
    host = running(spec(1, kind="horizon"))
    host.give_job(0, 30)
    assert Run(host, restart=True).steps(1).phases == [Phase.DRAIN, Phase.HAND_OVER]


@pytest.mark.parametrize(
    ("host", "goal", "failure"),
    [
        ({"file": spec(), "boot": 60}, {}, None),
        ({"file": spec(), "boot": 200}, {}, "has not polled its queue (watched for 91 s)"),
        ({"file": spec(broken=True)}, {}, "exits before it has polled its queue"),
        ({"file": spec(broken=True), "boot": 16}, {}, "exits before it has polled its queue"),
        ({"file": spec(), "release": "/old"}, {"release": "/new"}, "runs in /old, not in /new"),
    ],
)
def test_verification(host, goal, failure):
    assert Run(SimulatedHost(**host), **goal).finish().failure == failure


def test_each_of_horizons_supervisors_needs_a_worker():
    expectation = {**unknown_expectation(), "supervisors": ["", "second"]}
    run = Run(SimulatedHost(spec(1, kind="horizon")), expectation=expectation).finish()
    assert "has no working horizon:work process for second" in run.failure


slots = st.integers(0, 3)
files = st.none() | st.builds(
    spec,
    processes=st.integers(1, 4),
    version=st.integers(0, 1),
    state=st.sampled_from(["running", "running", "running", "stopped"]),
    broken=st.sampled_from([False, False, True]),
)
events = st.one_of(
    st.tuples(st.just("change"), files),
    st.tuples(st.just("restart")),
    st.tuples(st.just("steps"), st.integers(1, 30)),
    st.tuples(st.just("job"), slots, st.sampled_from([0.5, 3, 20])),
    st.tuples(st.just("crash"), slots),
    st.tuples(st.just("kill the run")),
    st.tuples(st.just("reboot")),
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(events, max_size=25), files)
def test_whatever_happens_there_is_no_worker_too_many_and_the_next_run_converges(sequence, last):
    host, run = running(spec(3)), None
    for event, *arguments in sequence:
        if event in ("change", "restart"):  # any earlier run was killed
            host.file = arguments[0] if arguments else host.file
            run = Run(host, restart=event == "restart").steps(6)
        elif event == "steps" and run and not run.rollout.done:
            run.steps(*arguments)
        elif event == "steps":
            for _ in range(*arguments):
                host.tick()
                assert_no_worker_too_many(host)
        elif event == "job":
            host.give_job(*arguments)
        elif event == "crash":
            host.crash(*arguments)
        else:
            run = None
            if event == "reboot":
                host.reboot()

    host.file = last
    run = Run(host).finish()
    runs = bool(last and last["state"] == "running")
    assert list(host.groups) == [NAME] * bool(last)
    assert not host.stale
    assert bool(run.failure) == bool(runs and last["broken"])
    if not run.failure:
        assert [each.spec for each in host.workers] == ([last] * last["processes"] if runs else [])


@pytest.mark.parametrize(("kind", "outdated"), [("worker", 1), ("worker", 0), ("horizon", 0), ("daemon", 0)])
def test_a_restart_into_a_deploy_replaces_only_what_is_outdated(kind, outdated):
    host = running(spec(kind=kind))
    before = [process["pid"] for process in host.look().groups[NAME]]
    Run(host, restart=True, outdated=before[:outdated]).finish()
    assert [process["pid"] for process in host.look().groups[NAME] if process["pid"] in before] == before[outdated:]


def test_a_spared_launcher_is_not_blamed_for_its_worker_in_the_old_release():
    host = running()
    look, old = host.look, record(release="/srv/shop/releases/1")

    def look_with_old_worker():
        snapshot = look()
        return replace(snapshot, activity=lambda process: snapshot.activity(process) | {"ended": [old]})

    host.look = look_with_old_worker
    assert Run(host, restart=True, outdated=[], release=RELEASE).finish().failure is None


@pytest.mark.parametrize("may_stay", [True, False])
def test_a_lookout_passes_only_for_a_program_that_scales_to_zero(may_stay):
    host = running()
    host.file["scale_to_zero"], look = may_stay, host.look

    def look_at_zero():
        snapshot = look()
        return replace(snapshot, activity=lambda process: snapshot.activity(process) | {"slot": "at_zero"})

    host.look = look_at_zero
    run = Run(host)
    run.steps(10)
    assert run.rollout.done == may_stay
    host.look = look
    assert run.finish().failure is None
