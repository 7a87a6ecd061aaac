"""`max_memory`, which is for one worker or daemon with all that it has started."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import cast

from ..host.procs import Proc, descendants, process_groups, read_process
from ..model import paths
from ..model.launcher import launcher_options
from ..model.manifest import Manifest
from ..model.program import Kind
from ..model.record import Record
from .processes import Launchers, Watched, max_memory_of


def limited(manifest: Manifest, workers: Iterable[Watched], launchers: Launchers) -> list[Watched]:
    """A process keeps the limit that it was started with. Format 2 had it only in the manifest."""
    specs, found = manifest["programs"], []
    older = {name: spec["max_memory"] or 0 for name, spec in specs.items() if manifest["format"] < 3}
    for each in workers:
        program = paths.program_of_process(each.record["process"])
        found.append(replace(each, max_memory=each.max_memory or older.get(program, 0)))
    for name, spec in specs.items():
        for slot in range(spec["processes"] if spec["kind"] == Kind.DAEMON and spec["max_memory"] else 0):
            if (launcher := launchers.of(spec, slot)) and (uid := launcher.uid()):
                record = cast(Record, {"process": f"{name}_{slot:02d}", "supervisor": "", "job": ""})
                found.append(Watched(launcher, uid, record, max_memory_of(launcher) or older.get(name, 0)))
    return [each for each in found if each.max_memory]


def too_large(watched: list[Watched]) -> Iterator[tuple[Watched, list[Proc]]]:
    """Each that is past its limit, with the processes that count."""
    tree = process_groups() if watched else {}
    for each in watched:
        limit = each.max_memory << 20
        family = [proc for proc in (read_process(each.proc.pid), *descendants(each.proc.pid, tree)) if proc]
        family = [proc for proc in family if not launcher_options(proc.words)]
        if sum(proc.memory for proc in family) > limit and sum(proc.own_memory() for proc in family) > limit:
            yield each, family
