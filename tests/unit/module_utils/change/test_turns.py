"""A hook that meets the follower's rollout, which keeps the app's turn while Horizon finishes a job."""

import contextlib

import pytest

from plugins.module_utils.change import apply, following
from plugins.module_utils.host import files
from plugins.module_utils.model import paths
from plugins.module_utils.model.change import RunState

VERSION = {"release": "/srv/shop/releases/2", "digest": "a", "changed": 1}
DEPLOY = {"version": VERSION, "caller": "hook", "outdated": [7]}


def change(wait=False, deploy=DEPLOY):
    return {"wait": wait, "apps": [{"name": "shop", "deploy": deploy}]}


@pytest.mark.parametrize(
    ("holder", "hook", "told"),
    [
        (RunState.WAITING_FOR_JOBS, change(), RunState.WAITING_FOR_JOBS),
        (RunState.WORKING, change(), RunState.WORKING),
        (RunState.WAITING_FOR_JOBS, change(deploy=None), RunState.WORKING),
        (RunState.WAITING_FOR_JOBS, change(deploy=DEPLOY | {"outdated": None}), RunState.WORKING),
        (RunState.WAITING_FOR_JOBS, change(deploy=DEPLOY | {"version": VERSION | {"digest": "b"}}), RunState.WORKING),
    ],
)
def test_only_jobs_are_left_for_it_if_that_is_so_of_a_rollout_into_its_version(
    tmp_path, monkeypatch, holder, hook, told
):
    monkeypatch.setattr(paths, "RUN", str(tmp_path))
    monkeypatch.setattr(files, "by_app", dict)
    states = []

    def tell(result):
        states.append(result["state"])
        turn.close()

    with contextlib.ExitStack() as turn, contextlib.ExitStack() as locks:
        turn.enter_context(files.locked("app-shop"))
        following.note_state(change(), holder)
        assert not apply._take_turn(hook, locks, tell)
    assert states == [told]


def test_a_supervisor_that_answers_is_not_said_to_be_waited_for(server):
    server.run(server.change(shop=2))
    assert "Supervisor is starting" not in str(server.told)
