"""Give a program another size for a while. Its slots stand by or wake, so no worker that stays is restarted."""

from __future__ import annotations

import time
from collections.abc import Callable

from ..host import files, resources
from ..host.observer import Observer
from ..model import paths
from ..model.change import Operation, Outcome, changed_specs
from ..model.errors import StokerError
from ..model.holds import expired_scales, holds_of
from ..model.manifest import Manifest, Scaled
from ..model.ownership import FORMAT
from ..model.program import MOST_PROCESSES, Kind, ProgramSpec, groups_for, slots_for
from ..model.survey import Survey
from ..plan import planning
from ..plan.plan import Plan
from ..rules.register import suggest
from ..rules.resolve import installed_app
from .control import carry_out, program_files
from .installed import Installed, installed
from .validate import findings

MOST_DAYS = 365
BOOTED_AFTER = 5  # seconds, by which a process has its usual size
USUAL_MEMORY = 128  # MB, for a program that has no limit


def scale(
    program: str, processes: int, seconds: float | None, waiting: Callable[[list[str]], None] = lambda _: None
) -> tuple[Plan, Outcome]:
    """It lasts for `seconds`, or until the next `site` if that is sooner. The result is read as that of `control`.

    An elastic program has exactly this size meanwhile.
    """
    if seconds is not None and not 0 < seconds <= MOST_DAYS * 86400:
        raise StokerError(f"A scale lasts from 1 s to {MOST_DAYS} days. With no duration it lasts until the next site.")

    def plan() -> Plan:
        app = _app_of(program, files.manifests())
        found = installed({"only": [program]}, "inspection")
        _refuse_size(program, processes, found.survey["manifests"])
        if app in found.survey["unfinished"] or found.survey["manifests"][app]["format"] < FORMAT:
            raise StokerError(f"{app} has a change or an upgrade that is not complete. Let site finish it first.")
        _refuse_for_memory(found.survey["manifests"][app]["programs"][program], processes, found.survey)
        until = None if seconds is None else time.time() + seconds
        return _plan(found, {program: {"processes": processes, "until": until}})

    return carry_out(plan, True, waiting)


def end_expired(app: str) -> tuple[Plan, Outcome]:
    """Go back to the sizes in the app's settings, whatever validation would say."""

    def plan() -> Plan:
        found = installed({"apps": [app]}, "inspection")
        return _plan(found, dict.fromkeys(expired_scales(found.survey["manifests"][app], time.time())))

    return carry_out(plan, True, lambda _: None)


def _app_of(program: str, manifests: dict[str, Manifest]) -> str:
    specs = {name: spec for manifest in manifests.values() for name, spec in manifest["programs"].items()}
    if program not in specs:
        raise StokerError(
            f"No program is named '{program}'. {suggest(program, specs)}The programs are: {', '.join(specs) or 'none'}."
        )
    if specs[program]["kind"] == Kind.HORIZON:
        raise StokerError(f"{program} sizes itself. Set maxProcesses in config/horizon.php, and deploy that.")
    return specs[program]["app"]


def _refuse_size(program: str, processes: int, manifests: dict[str, Manifest]) -> None:
    specs = (spec for manifest in manifests.values() for spec in manifest["programs"].values())
    room = MOST_PROCESSES - sum(spec["max_processes"] for spec in specs if spec["name"] != program)
    if not 0 <= processes <= room:
        raise StokerError(
            f"{program} can have from 0 to {room} processes, not {processes}: the limit is {MOST_PROCESSES} on a host."
        )


def _refuse_for_memory(spec: ProgramSpec, processes: int, survey: Survey) -> None:
    """A new process is taken to need as much as the largest that runs. What all may grow to is only a warning."""
    if processes <= spec["processes"]:
        return
    observer, name = Observer(), spec["name"]
    own = (each for each in survey["supervisor"]["processes"] if paths.program_of_group(each["group"]) == name)
    running = [each for each in map(observer.activity, own) if each["memory"]]
    sizes = [(each["memory"] or 0) >> 20 for each in running if (each["uptime"] or 0) >= BOOTED_AFTER]
    size, available = max(sizes, default=0) or spec["memory"] or USUAL_MEMORY, max(0, resources.spare_memory() >> 20)
    if processes > (room := len(running) + available // size):
        raise StokerError(
            f"With {available} MB of memory to spare, {name} has room for {room} processes of {size} MB, "
            f"not {processes}. The kernel would kill a process, perhaps in the middle of a job. Nothing was changed."
        )


def _plan(found: Installed, wanted: dict[str, Scaled | None]) -> Plan:
    """None stands for the size in the settings."""
    [name], survey = found.chosen, found.survey
    before = survey["manifests"][name]
    holds = holds_of(before)
    holds["scaled"] = {key: each for key, each in {**before["scaled"], **wanted}.items() if each}
    after: Manifest = {**before, **holds}
    resolved = installed_app({**survey, "manifests": {name: after}}, name)
    sizes = {program.name: program.processes for program in found.apps[0].programs}
    grows = any(each and each["processes"] > sizes[key] for key, each in wanted.items())
    plan = Plan(findings(found._replace(apps=[resolved]), {}) if grows else [])  # a broken app can still shrink
    if plan.refused:
        return plan
    change = planning.app_change(name, Operation.UPDATE, survey, resolved)
    kept = planning.operators_states(survey, name)
    for program in (program for program in resolved.programs if program.name in wanted):
        to_zero = bool(program.worker and program.worker["scale_to_zero"])
        least, most = slots_for(program.processes, program.max_processes, to_zero)
        change["updates"][program.name] = {
            "state": planning.desired_state(resolved, program, kept, holds["drained"]),
            "processes": least,
            "max_processes": most,
            "scale_to_zero": to_zero,
            "groups": groups_for(most, before["programs"][program.name]),
        }
    change["holds"] = holds
    change["files"] = [file for spec in changed_specs(change, files.manifest(name)) for file in program_files(spec)]
    plan.notes = planning.what_stays_after(change)
    return plan.to_make(planning.change_of([change], found.time_limit), survey)
