"""What an operator has put over an app's settings, and how long it has lasted."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any, NamedTuple

from .app import App, programs_by_name
from .manifest import Holds, Manifest, Scaled, updated
from .paths import program_name
from .program import OPERATORS_STATES, DesiredState
from .search import utc

EASILY_FORGOTTEN = 12 * 3600
SHOWN = 5


class Hold(NamedTuple):
    """One drain, pause or stop."""

    state: DesiredState
    since: float
    names: list[str]  # the programs, or for a drain the app

    @property
    def fact(self) -> str:
        more = f" and {len(self.names) - SHOWN} more" if self.names[SHOWN:] else ""
        who = f"{', '.join(self.names[:SHOWN])}{more} {'have' if self.names[1:] else 'has'}"
        return f"{who} been {self.state} since {utc(self.since)} UTC."

    @property
    def advice(self) -> str:
        if self.state == DesiredState.STOPPED:
            return "If that was forgotten, run the control playbook with start."
        return "If that was forgotten, run `queue-workers resume`, or the control playbook with resume."


def holds_of(manifest: Manifest) -> Holds:
    return {"drained": manifest["drained"], "held_since": manifest["held_since"], "scaled": manifest["scaled"]}


def held_since(before: Manifest | None, states: Mapping[str, DesiredState], now: float) -> dict[str, float]:
    """When each of these programs was stopped or paused. A new one shares the time of the hold that it inherits."""
    old = before["programs"] if before else {}
    times = before["held_since"] if before else {}

    def since(name: str, state: DesiredState) -> float:
        same = [each for each in ([name] if name in old else old) if old[each]["state"] == state]
        return min((times[each] for each in same if each in times), default=now)

    return {name: since(name, state) for name, state in states.items() if state in OPERATORS_STATES}


def under_drain(state: DesiredState, drained: float | None) -> DesiredState:
    """A drain takes the place of running. A stop or a pause stays beneath it."""
    if drained is None:
        return DesiredState.RUNNING if state == DesiredState.DRAINED else state
    return DesiredState.DRAINED if state in (DesiredState.RUNNING, DesiredState.WAITING) else state


def with_later_holds(previous: Manifest, current: Manifest) -> Manifest:
    """An older manifest, with what has been stopped, paused, drained or started since."""
    states = {name: spec["state"] for name, spec in previous["programs"].items()}
    for name, spec in current["programs"].items():
        if name in states and DesiredState.OFF not in (states[name], spec["state"]):
            states[name] = spec["state"]
    manifest = updated(
        previous, {name: {"state": under_drain(each, current["drained"])} for name, each in states.items()}
    )
    known = {**previous["held_since"], **current["held_since"]}
    since = {name: known[name] for name, each in states.items() if each in OPERATORS_STATES and name in known}
    return {**manifest, "drained": current["drained"], "held_since": since}


def is_drain_latest(manifest: Manifest) -> bool:
    """Whether the app is drained, and nothing of it has been paused since."""
    drained, programs = manifest["drained"], manifest["programs"]
    paused = (at for name, at in manifest["held_since"].items() if programs[name]["state"] == DesiredState.PAUSED)
    return drained is not None and all(at <= drained for at in paused)


def long_holds(manifest: Manifest, now: float) -> list[Hold]:
    found: dict[tuple[DesiredState, float], list[str]] = {}
    if manifest["drained"] is not None:
        found[DesiredState.DRAINED, manifest["drained"]] = [manifest["app"]["name"]]
    for name, since in sorted(manifest["held_since"].items()):
        found.setdefault((manifest["programs"][name]["state"], since), []).append(name)
    return [Hold(state, since, names) for (state, since), names in found.items() if now - since >= EASILY_FORGOTTEN]


def end_of(scaled: Scaled) -> str:
    return "the next site" if scaled["until"] is None else f"{utc(scaled['until'])} UTC"


def expired_scales(manifest: Manifest, now: float) -> list[str]:
    return [name for name, each in manifest["scaled"].items() if each["until"] is not None and each["until"] <= now]


def scaled_app(manifest: Manifest) -> App:
    """The app's settings, with the sizes that are in force."""
    if not manifest["scaled"]:
        return manifest["app"]
    app = copy.deepcopy(manifest["app"])
    declared: Any
    for name, declared in programs_by_name(app).items():
        if scaled := manifest["scaled"].get(program_name(app, name)):
            declared["processes"] = scaled["processes"]
            if "max_processes" in declared:
                declared.update(max_processes=None, scale_to_zero=False)
    return app
