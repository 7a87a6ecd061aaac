"""When the watchdog starts the process that ends a scale."""

from types import SimpleNamespace

import pytest

from plugins.module_utils.watchdog import expiry


@pytest.fixture
def starts(monkeypatch):
    """The seconds at which one is started, as the manifest has these scales in turn. Each process ends at once."""

    def run(*scales):
        found, own = [], expiry.Expiry()
        clock = SimpleNamespace(time=lambda: now, monotonic=lambda: now)
        monkeypatch.setattr(expiry, "time", clock)
        monkeypatch.setattr(
            expiry.subprocess, "Popen", lambda *_, **__: found.append(now) or SimpleNamespace(poll=lambda: 0)
        )
        for now, ends in enumerate(scales):  # noqa: B007 - the clock reads it
            own.tick({"shop": {"scaled": {name: {"until": until} for name, until in ends.items()}}})
        return found

    return run


def test_one_that_could_not_be_ended_is_tried_again_after_a_pause(starts):
    assert starts(*[{"a": 2, "b": None}] * 70) == [2, 32, 62]


def test_that_pause_does_not_delay_the_next_scale(starts):
    assert starts({"a": 0, "b": 1}, {"b": 1}, {}) == [0, 1]
