"""One app's change: its files, then its programs, and the way back if they do not come up."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .. import layout
from ..model import AppChange, File, StokerError
from . import accounts, adoption, files, logs
from .config import Config
from .drain import Drainer
from .journal import Journal
from .rollout import Goal, Rollout, View

LOG_LINES = 25


class Transaction:
    def __init__(self, change: AppChange, owned: dict[str, File], config: Config, earlier: list[Transaction]) -> None:
        """Work out the files, and write none yet.

        `earlier` is the run's list of transactions, to which this and later ones are added. Several may edit one
        hand-written file.
        """
        self.config, self.run = config, earlier
        self.change, self.name = change, change["name"]
        self.journal = Journal.open(self.name)
        self.taken, adopted = adoption.take_over(
            config, change["adopt"], [name for other in earlier for name in other.change["adopt"]]
        )
        self.journal.adopted.update(adopted)
        self.originals = [file for file in map(files.read, self.taken) if file]
        self.wanted: dict[str, File | None] = {**self.taken, **dict.fromkeys(owned if change["whole"] else [])}
        self.wanted.update({path: None for path in owned if layout.HANDOVER in path})
        for program, options in change["edits"].items():
            if file := owned.get(layout.program_file(program)):
                self.wanted[file["path"]] = {**file, "text": layout.edited(file["text"], options)}
        for file in change["files"]:
            path = file["path"]
            freed = self.taken.get(path, file) is None and not any(path in other.taken for other in earlier)
            if os.path.lexists(path) and path not in owned and not freed:
                raise StokerError(
                    f"{path} exists, and holds more than the workers of '{self.name}'. "
                    "Rename that file, or choose another name for the worker. Nothing was changed."
                )
            self.wanted[path] = file
        before = files.manifest(self.name)
        self.hidden = logs.secrets(before["app"]) if before else []
        names = [layout.program_of(path) for path in [*owned, *(file["path"] for file in change["files"])]]
        known = {*self.journal.programs, *names, *(layout.program_names(before["app"]) if before else [])}
        theirs = {section.group for section in config.sections if section.file not in {*owned, *self.wanted}}
        self.journal.programs = sorted(name for name in known - theirs if name and layout.HANDOVER not in name)
        self.rollouts: list[Rollout] = []
        self.restored = False
        self.notes: list[str] = []
        self.failures: list[str] = []

    def write(self) -> None:
        self.notes += [f"{self.name}: kept a copy in {copy}" for copy in adoption.back_up(list(self.taken))]
        self.journal.record(self.wanted)
        _put(self.wanted)

    def begin(self, stale: set[str], drainer: Drainer, view: View) -> None:
        if self.restored:  # a hand-written group that is still loaded may have other members, which go on
            stale = stale - (set(self.journal.adopted) - set(self.journal.programs))
        self.rollouts = [Rollout(goal, goal.name in stale, drainer, view) for goal in self._goals()]

    def _goals(self) -> list[Goal]:
        change, manifest = self.change, files.manifest(self.name)
        self.hidden += logs.secrets(manifest["app"]) if manifest else []
        release = os.path.realpath(manifest["app"]["path"]) if manifest and change["restart"] else None
        goals = []
        for name in dict.fromkeys([*self.journal.programs, *self.journal.adopted]):
            if change["programs"] is not None and name not in change["programs"]:
                continue
            file = files.read(layout.program_file(name))
            text = file["text"] if file and layout.ownership(file["path"], file["text"])[1] == self.name else None
            goal = Goal(name, text, change["restart"], name in change["recycling"], change["horizon_workers"], release)
            goal.handwritten = self.journal.adopted.get(name)
            goal.returning = self.restored and goal.handwritten is not None
            goals.append(goal)
        return goals

    def step(self, view: View) -> None:
        blocked = any(
            rollout.goal.text is None and not rollout.goal.runs and not rollout.done for rollout in self.rollouts
        )
        for rollout in self.rollouts:
            if not rollout.done:
                reported = rollout.failure
                rollout.step(view, blocked)
                if rollout.failure and not reported:
                    process, why = rollout.failure
                    old = " with the old config too" if self.restored else ""
                    self.failures.append(f"{rollout.goal.name}:{process['name']} {why}{old}. End of {process['log']}:")
                    lines = logs.tail(process["log"], LOG_LINES, self.hidden) or ["(empty)"]
                    self.failures += [f"    {line}" for line in lines]

    @property
    def must_restore(self) -> bool:
        return bool(self.failures and self.change["whole"] and self.journal.previous and not self.restored)

    def restore(self) -> None:
        self.restored = True
        others = [other for other in self.run if other is not self]
        shared = [file for file in self.originals if any(file["path"] in other.taken for other in others)]
        gone = [name for other in others if not other.restored for name in other.change["adopt"]]
        _put({**self.journal.previous, **adoption.remaining(self.config, shared, gone)})
        self.failures.append(f"{self.name}: the previous config was restored.")

    def finish(self) -> None:
        groups = sorted(set(self.journal.adopted) - set(self.journal.programs))
        if groups and self.rollouts and not self.restored:
            self.notes += [f"{self.name}: {note}" for note in adoption.clear_away(groups, self.rollouts[0].daemon)]
        for rollout in self.rollouts:
            if rollout.goal.text is None:
                shutil.rmtree(f"{layout.SLOTS}/{rollout.goal.name}", ignore_errors=True)
        if self.change["whole"] or not (self.journal.adopted or self._partial()):
            self.journal.close()

    def _partial(self) -> bool:
        """Whether an interrupted `site` left work that this narrower run did not cover."""
        return not set(self.journal.previous) <= set(self.wanted)


def _put(wanted: dict[str, File | None]) -> None:
    """Write the files. Each program's places come first, as Supervisor may start it from then on."""
    for path, file in wanted.items():
        if file and (name := layout.program_of(path)) and layout.ownership(path, file["text"])[0]:
            _make_places(Goal(name, file["text"]))
    files.put(wanted)


def _make_places(goal: Goal) -> None:
    """One lock file for each process; see the launcher. Horizon sizes itself, and has none."""
    who = accounts.account(layout.option(goal.text or "", "user"))
    if who and not goal.horizon:
        folder = Path(layout.SLOTS, goal.name)
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(goal.processes):
            place = folder / f"{number:02d}"
            place.touch(0o640)
            os.chown(place, 0, who["gid"])
