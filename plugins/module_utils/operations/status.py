"""The health of this host."""

from __future__ import annotations

from dataclasses import asdict
from typing import cast

from ..inspect.assess import assess
from ..model.finding import Severity
from ..model.health import HostHealth, Observation
from ..plan.selection import Target, is_named
from ..rules.checks import WHOLE_HOST
from ..rules.host_rules import UNLISTED
from ..rules.register import filter_findings
from .installed import installed


def status(target: Target) -> HostHealth:
    found, strict = installed(target, "health", vitals=True), target.get("strict", False)
    seen = cast(Observation, found.survey)
    apps = [assess(seen, each, found.chosen[each.app["name"]], strict) for each in found.apps]
    unlisted = [] if is_named(target) else sorted(set(seen["manifests"]) - set(found.chosen))
    ignored = {"": [rule for each in found.apps for rule in each.app["ignore"]]}
    findings = filter_findings(UNLISTED.check(unlisted, WHOLE_HOST), ignored, strict)
    healthy = all(app["healthy"] for app in apps) and all(each.severity != Severity.ERROR for each in findings)
    return {"healthy": healthy, "reachable": True, "error": None, "findings": list(map(asdict, findings)), "apps": apps}
