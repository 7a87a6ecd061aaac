"""One app's change: its files, then its programs, and the way back if they do not come up."""

from __future__ import annotations

import os
from collections.abc import Iterator

from ..host import files, incidents, logs, masking, tasks
from ..host.config import Config
from ..host.prepare import prepare_app
from ..host.supervisord import Supervisord
from ..model import paths
from ..model.change import (
    AppChange,
    Change,
    Expectation,
    Failure,
    Operation,
    app_files,
    changed_specs,
    failure_of,
    outdated,
    replaces_all,
)
from ..model.enums import TextEnum
from ..model.errors import StokerError
from ..model.file import File
from ..model.holds import with_later_holds
from ..model.manifest import manifest_json, sound_manifest
from ..model.program import DesiredState, groups_of
from ..model.program_conf import AUTOSTART, with_keys
from ..model.record import Incident
from . import adoption, removal
from .goal import Goal, unknown_expectation
from .host import ProcessHost, Snapshot
from .journal import Journal
from .rollout import Rollout
from .verifier import StartFailure

LOG_LINES = 25
START_LIMIT = 30
BOOTS = 3  # Horizon's master, a supervisor and a worker boot one after another


class Direction(TextEnum):
    FORWARD = "forward"
    BACK = "back"


class Transaction:
    def __init__(self, change: AppChange, run: Change, config: Config, others: list[Transaction]) -> None:
        """Work out the files, and write none yet.

        `others` is the run's list of transactions, to which this and later ones are added. Several may edit one
        hand-written file.
        """
        self.change, self.name, self.run, self.config, self.others = change, change["name"], run, config, others
        self.before = files.manifest(self.name)
        self.journal = Journal.open(self.name) if replaces_all(change) else Journal(self.name)
        adopted_earlier = [name for other in others for name in other.change["adopt"]]
        self.taken, adopted = adoption.take_over(config, change["adopt"], adopted_earlier)
        self.journal.adopted.update(adopted)
        self.originals = [file for file in map(files.read, self.taken) if file]
        self.hidden = masking.secrets(self.before["app"]) if self.before else []
        self.direction = Direction.FORWARD
        self.wanted: dict[str, File | None] = {}
        self.rollouts: list[Rollout] = []
        self.last_incidents: list[Incident] = []  # of an app that was removed
        self.notes: list[str] = []
        self.failures: list[Failure] = []

    def plan_files(self, owned: dict[str, File]) -> None:
        """`owned`: the files that the app has now."""
        self.wanted = {**self.taken, **dict.fromkeys(owned if replaces_all(self.change) else [])}
        self.wanted.update({path: None for path in owned if paths.HANDOVER in path})
        self.wanted.update(dict.fromkeys(map(paths.program_file, self._dropped_groups())))
        for file in app_files(self.change, self.before):
            path = file["path"]
            earlier = self.others[: self.others.index(self)]
            freed = self.taken.get(path, file) is None and not any(path in other.taken for other in earlier)
            if os.path.lexists(path) and path not in owned and not freed:
                raise StokerError(
                    f"{path} exists, and holds more than the workers of '{self.name}'. "
                    "Rename that file, or choose another name for the worker. Nothing was changed."
                )
            self.wanted[path] = file
        manifests = filter(None, (self.before, self.change["manifest"]))
        known = {
            *self.journal.programs,
            *map(paths.program_of, owned),
            *(name for each in manifests for name in groups_of(each["programs"].values())),
        }
        theirs = {section.group for section in self.config.sections if section.file not in {*owned, *self.wanted}}
        self.journal.programs = sorted(name for name in known - theirs if name and paths.HANDOVER not in name)

    def _dropped_groups(self) -> list[str]:
        """The further groups for which an update leaves no slot."""
        specs = self.before["programs"] if self.before else {}
        old = groups_of(specs[name] for name in self.change["updates"])
        return sorted(old.keys() - groups_of(changed_specs(self.change, self.before)).keys())

    def files_to_write(self) -> dict[str, File | None]:
        """The journal comes first. An update's is not written: it is undone only with the runtime that it brought."""
        self.notes += [f"{self.name}: kept a copy in {copy}" for copy in adoption.back_up(list(self.taken))]
        journal = self.journal.record(self.wanted)
        return {journal["path"]: journal, **self.wanted} if replaces_all(self.change) else self.wanted

    def begin(self, stale: set[str], host: ProcessHost, snapshot: Snapshot) -> None:
        if self.direction == Direction.BACK:  # a hand-written group that is still loaded may have other members
            stale = stale - set(self._unmanaged_groups())
        self.rollouts = [Rollout(goal, goal.name in stale, host, snapshot) for goal in self._goals()]

    def _unmanaged_groups(self) -> list[str]:
        return sorted(set(self.journal.adopted) - set(self.journal.programs))

    def _goals(self) -> Iterator[Goal]:
        change, manifest = self.change, files.manifest(self.name)
        self.hidden += masking.secrets(manifest["app"]) if manifest else []
        restart = change["operation"] == Operation.RESTART
        groups = groups_of(manifest["programs"].values()) if manifest else {}
        updated = [
            name for name in (*groups, *self._dropped_groups()) if paths.program_of_group(name) in change["updates"]
        ]
        names = [*self.journal.programs, *self.journal.adopted] if replaces_all(change) else updated
        for name in dict.fromkeys(names):
            unmanaged, spec = self.journal.adopted.get(name), groups.get(name)
            if spec and spec["state"] != DesiredState.RUNNING and not os.path.exists(paths.program_file(name)):
                spec = None  # it can be stopped, but not loaded again
            yield Goal(
                name,
                spec,
                restart=restart,
                outdated=outdated(change),
                release=change["release"] if restart else None,
                expectation=self._expectation(paths.program_of_group(name)),
                start_limit=START_LIMIT + BOOTS * self.run["time_limit"],
                unmanaged=unmanaged,
                restoring=self.direction == Direction.BACK and unmanaged is not None,
            )

    def _expectation(self, program: str) -> Expectation:
        """The old config may have given Horizon another environment, and so other supervisors."""
        expectation = self.change["expectations"].get(program, unknown_expectation())
        return expectation if self.direction == Direction.FORWARD else {**expectation, "supervisors": None}

    @property
    def partners(self) -> list[Transaction]:
        """This one, and those of the app's other names if it is being renamed."""
        return [
            other
            for other in self.others
            if other is self or other.name in self.change["succeeds"] or self.name in other.change["succeeds"]
        ]

    def step(self, snapshot: Snapshot) -> None:
        blocked = any(each.goal.leaves and not each.done for partner in self.partners for each in partner.rollouts)
        for rollout in (rollout for rollout in self.rollouts if not rollout.done):
            known = rollout.verifier.failure
            rollout.step(snapshot, blocked)
            if (failure := rollout.verifier.failure) and not known:
                self._report(rollout.goal.name, failure)

    def _report(self, program: str, failure: StartFailure) -> None:
        process, old = failure.process, " with the old config too" * (self.direction == Direction.BACK)
        lines = logs.tail(process["log"], LOG_LINES, self.hidden) or ["(empty)"]
        details = [f"End of {process['log']}:", *(f"  {line}" for line in lines)]
        self.failures.append({"summary": f"{program}:{process['name']} {failure.why}{old}.", "details": details})

    @property
    def can_go_back(self) -> bool:
        return self.direction == Direction.FORWARD and replaces_all(self.change) and bool(self.journal.previous)

    @property
    def must_go_back(self) -> bool:
        return self.can_go_back and any(partner.failures for partner in self.partners)

    def go_back(self) -> None:
        """Restore the files, and the owners that follow from them. `begin` then rolls those out."""
        tasks.wait_for_handover(self.journal.previous)
        others = [other for other in self.others if other is not self]
        shared = [file for file in self.originals if any(file["path"] in other.taken for other in others)]
        gone = [name for other in others if other.direction == Direction.FORWARD for name in other.change["adopt"]]
        files.put({**self.journal.previous, **self._later_stops(), **adoption.remaining(self.config, shared, gone)})
        self.direction = Direction.BACK
        if manifest := files.manifest(self.name):
            prepare_app(manifest)
        self.failures.append(failure_of(f"{self.name}: the previous config was restored."))

    def _later_stops(self) -> dict[str, File]:
        """The journal may be that of an interrupted run. What the operator has stopped or started since stays so."""
        text = self.journal.previous_text(paths.manifest_file(self.name))
        previous = sound_manifest(self.name, text, self.journal.previous_text)
        if not previous or not self.before:
            return {}
        manifest = with_later_holds(previous, self.before)
        groups = groups_of(spec for name, spec in manifest["programs"].items() if spec != previous["programs"][name])
        sections = [
            with_keys(file, autostart=AUTOSTART[spec["state"]])
            for name, spec in groups.items()
            if (file := self.journal.previous_file(paths.program_file(name)))
        ]
        return {file["path"]: file for file in [*sections, manifest_json(manifest)]} if manifest != previous else {}

    def finish(self, supervisord: Supervisord | None) -> None:
        if supervisord and self.direction == Direction.FORWARD and (groups := self._unmanaged_groups()):
            self.notes += [f"{self.name}: {note}" for note in adoption.clear_away(groups, supervisord)]
        if replaces_all(self.change):
            manifest = files.manifest(self.name)
            removal.remove_slots(set(self.journal.programs) - set(manifest["programs"] if manifest else []))
            if not manifest:
                self.last_incidents = incidents.read(self.name)
                removal.remove_remains(self.name, self.before if self.change["remove_logs"] else None)
            self.journal.close()
