"""What a server knows of an app's deploys, and when one is to be followed. This is pure."""

from __future__ import annotations

from typing import TypedDict

from .activity import Activity
from .enums import TextEnum

QUIET = 30  # seconds without a write, after which a change in place is taken for complete
HOOK_WITHIN = 120  # seconds in which a restart is taken for the hook of a deploy that was just followed
LONGEST_SCAN_GAP = 300
LONGEST_UNJUDGED = 60  # seconds for which a worker that is to start waits for a verdict
LONGEST_SILENCE = 10  # of the follower, after which nobody waits for it
NO_ARTISAN = "it has no artisan."


class Version(TypedDict):
    """What a worker loads: a release, with its code, its .env and its cached config."""

    release: str
    digest: str
    changed: float  # on the wall clock, no earlier than the last change


class Verdict(TypedDict):
    """On the release that an app's path last led to."""

    path: str
    release: str
    refusals: list[str]  # none: it has passed
    start_in: str | None  # where a worker starts; None: it waits
    moved_at: float  # when the link moved there; 0: no hook of that deploy is to come
    passed: Version | None  # the last that did
    rolled_out: Version | None
    unfinished: bool  # a rollout has begun, and has not ended
    hook_until: float


class Caller(TextEnum):
    FOLLOWER = "follower"
    HOOK = "hook"  # anyone else who asks for a restart into the current release


class Deploy(TypedDict):
    """A restart of a whole app that follows its deploys."""

    version: Version
    caller: Caller
    outdated: list[int] | None  # the launchers to replace; None: all


class Due(TextEnum):
    """What the follower has to do about an app."""

    NOTHING = "nothing"
    LATER = "later"  # it has changed in place, and may not be complete
    MOVED = "moved"
    IN_PLACE = "in-place"
    ROLLOUT = "rollout"  # it has passed, and only that is left


def no_verdict(path: str) -> Verdict:
    return {
        "path": path,
        "release": "",
        "refusals": [],
        "start_in": None,
        "moved_at": 0,
        "passed": None,
        "rolled_out": None,
        "unfinished": False,
        "hook_until": 0,
    }


def is_same(one: Version | None, other: Version | None) -> bool:
    return bool(one and other and (one["release"], one["digest"]) == (other["release"], other["digest"]))


def is_refused(verdict: Verdict) -> bool:
    """An app that waits for its first deploy is not."""
    return bool(verdict["refusals"] and (verdict["passed"] or verdict["refusals"] != [NO_ARTISAN]))


def due(verdict: Verdict, version: Version, is_settled: bool) -> Due:
    """`is_settled`: it has been quiet, and the app is not in maintenance mode."""
    if version["release"] != verdict["release"]:
        return Due.MOVED
    if verdict["refusals"] or not is_same(version, verdict["passed"]):
        return Due.IN_PLACE if is_settled else Due.LATER
    return Due.NOTHING if is_same(version, verdict["rolled_out"]) and not verdict["unfinished"] else Due.ROLLOUT


def awaits_hook(verdict: Verdict, version: Version, now: float) -> bool:
    """Whether a restart is the first that is asked for since a deploy. Any other replaces every process."""
    return not is_same(version, verdict["rolled_out"]) or 0 < verdict["hook_until"] - now <= HOOK_WITHIN


def is_outdated(activity: Activity, version: Version, now: float) -> bool:
    """A launcher with no worker is not: it chooses its release at each start."""
    ages = [age for age in (activity["uptime"], *(each["age"] for each in activity["workers"])) if age is not None]
    return bool(ages) and (activity["release"] != version["release"] or max(ages) > now - version["changed"])


def after_pass(verdict: Verdict, version: Version, moved_at: float) -> Verdict:
    release = version["release"]
    is_new = not verdict["passed"] or release != verdict["passed"]["release"]
    return {
        **verdict,
        "release": release,
        "refusals": [],
        "start_in": release,
        "moved_at": moved_at if is_new else verdict["moved_at"] * is_same(version, verdict["passed"]),
        "passed": version,
    }


def after_refusal(verdict: Verdict, release: str, refusals: list[str], start_in: str | None) -> Verdict:
    return {**verdict, "release": release, "refusals": refusals, "start_in": start_in, "moved_at": 0}


def after_rollout(verdict: Verdict, deploy: Deploy, now: float) -> Verdict:
    ended: Verdict = {**verdict, "rolled_out": deploy["version"], "unfinished": False}
    if deploy["caller"] == Caller.HOOK:
        return {**ended, "hook_until": 0}
    return ended if is_same(deploy["version"], verdict["rolled_out"]) else {**ended, "hook_until": now + HOOK_WITHIN}


def for_launcher(verdict: Verdict) -> str | None:
    """One line each. None if a name cannot stand on one, and then a worker starts where the path leads."""
    lines = [verdict["path"], verdict["release"], verdict["start_in"] or "", str(int(verdict["moved_at"]))]
    return None if any("\n" in line for line in lines) else "".join(f"{line}\n" for line in lines)
