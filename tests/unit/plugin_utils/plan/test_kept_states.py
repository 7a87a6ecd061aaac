"""What the operator has stopped or paused stays so through a change."""

import pytest

from plugins.plugin_utils.plan.provisioning import kept_states


@pytest.mark.parametrize(
    ("installed", "wanted", "expected"),
    [
        ({"a": "paused"}, "b", {"b": "paused"}),
        ({"a": "paused", "o": "off"}, "ab", {"a": "paused", "b": "paused"}),
        ({"a": "paused", "c": "running"}, "abc", {"a": "paused"}),
        ({"a": "stopped"}, "b", {"b": "stopped"}),
        ({"a": "stopped"}, "ab", {"a": "stopped"}),
        ({"a": "running"}, "b", {}),
        ({}, "b", {}),
    ],
)
def test_a_new_worker(resolved, installed, wanted, expected):
    programs = {f"shop-{name}": {"kind": "worker", "state": state} for name, state in installed.items()}
    app = resolved(workers=[{"name": name} for name in wanted])
    kept = kept_states({"manifests": {"shop": {"programs": programs}}}, app)
    assert kept == {f"shop-{name}": state for name, state in expected.items()}
