"""Which queues and schedules this host serves now, so that a drain can tell what it leaves with no host."""

from __future__ import annotations

from dataclasses import replace

from ..host import files
from ..model import paths
from ..model.activity import LIVE
from ..model.program import DesiredState
from ..model.survey import Survey
from ..plan.selection import Target
from ..rules.fleet_rules import Deployment, deployment
from ..rules.resolve import ResolvedApp
from .installed import installed


def serving(target: Target) -> dict[str, Deployment]:
    """By app. One that this host does not have is left out."""
    there = files.manifests()
    found = installed({**target, "apps": [name for name in target.get("apps", there) if name in there]}, "config")
    return {resolved.app["name"]: served(resolved, found.survey) for resolved in found.apps}


def served(resolved: ResolvedApp, survey: Survey) -> Deployment:
    """A program stands for its queues if the app could not be asked for them."""
    manifest = survey["manifests"][resolved.app["name"]]
    live = {
        paths.program_of_group(each["group"]) for each in survey["supervisor"]["processes"] if each["state"] in LIVE
    }
    wanted = {name for name, spec in manifest["programs"].items() if spec["state"] == DesiredState.RUNNING}
    working = replace(resolved, programs=[each for each in resolved.programs if each.name in live & wanted])
    found = deployment(working)
    found["queues"] |= {f"the queues of {pool.program}": None for pool in working.pools if not pool.queues}
    found["scheduler"] &= bool(resolved.release) and manifest["drained"] is None
    return found
