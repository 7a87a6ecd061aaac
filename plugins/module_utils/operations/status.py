"""The health of this host."""

from __future__ import annotations

from dataclasses import asdict
from typing import cast

from ..host import files
from ..inspect.assess import health_of
from ..model.finding import Severity
from ..model.health import HostHealth, Observation
from ..plan.selection import Target, is_named
from ..rules.checks import WHOLE_HOST
from ..rules.host_rules import UNLISTED
from ..rules.register import filter_findings
from .installed import installed, is_meant


def status(target: Target) -> HostHealth:
    names = target.get("apps", files.provisioned())
    lost = [name for name in names if files.has_damaged_manifest(name) and not files.manifest(name)]
    unknown = [name for name in target.get("only", []) if any(is_meant(app, {"only": [name]}) for app in lost)]
    rest: Target = {**target, "apps": [name for name in names if name not in lost]}
    rest["elsewhere"] = [*target.get("elsewhere", []), *unknown]
    found, strict = installed(rest, "health", vitals=True), target.get("strict", False)
    seen = cast(Observation, found.survey)
    apps = [health_of(seen, name, only, strict) for name, only in found.chosen.items()]
    apps += [health_of(seen, name) for name in lost if is_meant(name, target)]
    unlisted = [] if is_named(target) else sorted(set(seen["manifests"]) - set(found.chosen))
    ignored = {"": [rule for each in found.apps for rule in each.app["ignore"]]}
    findings = filter_findings(UNLISTED.check(unlisted, WHOLE_HOST), ignored, strict)
    healthy = all(app["healthy"] for app in apps) and all(each.severity != Severity.ERROR for each in findings)
    return {"healthy": healthy, "reachable": True, "error": None, "findings": list(map(asdict, findings)), "apps": apps}
