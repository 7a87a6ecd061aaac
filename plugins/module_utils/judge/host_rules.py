"""Rules about a server: what else is on it, and whether the apps fit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .. import layout
from ..model import ForeignProgram, Survey
from .findings import ERROR, WARNING, Problem, RuleSet
from .programs import Subject
from .schedule import wanted_tasks
from .sizing import memory_needed


@dataclass
class Host:
    survey: Survey
    subjects: list[Subject]
    leaving: list[str]  # apps that this run removes
    reserve: int


HOSTS = RuleSet[Host]()


def serving(survey: Survey, subject: Subject) -> list[ForeignProgram]:
    """Other people's programs that run this app's queues, through its link or pinned to one of its releases."""
    own = _any_release(subject.found["release"] if subject.found else subject.app["path"])
    return [program for program in survey["supervisor"]["foreign"] if _any_release(program["release"] or "") == own]


def _any_release(path: str) -> str:
    return re.sub(r"^(.*/releases/)[^/]+", r"\1*", path)


def adopted(survey: Survey, subject: Subject) -> list[ForeignProgram]:
    return serving(survey, subject) if subject.app["adopt"] else []


@HOSTS.rule("system-unsupported", ERROR, binding=True)
def system_unsupported(host: Host) -> Iterator[Problem]:
    if not host.survey["supported"]:
        yield Problem(
            f"{host.survey['system']} is not supported.",
            "Its packages, paths and services may differ from those that the collection manages.",
            "Use Ubuntu 22.04, 24.04 or 26.04, or Debian.",
        )


@HOSTS.rule("supervisor-config", ERROR, binding=True)
def supervisor_config(host: Host) -> Iterator[Problem]:
    rewritten = {*host.leaving, *(subject.app["name"] for subject in host.subjects)}
    owners = {path: file["app"] for path, file in host.survey["files"].items()}
    for broken in host.survey["supervisor"]["broken"]:
        if owners.get(broken["file"]) not in rewritten:
            yield Problem(
                f"Supervisor cannot load {broken['file']}: {broken['problem']}.",
                "It can take no change now, and at the next boot no program would start.",
                "Mend that file, or move it out of the include path.",
            )
    if host.subjects and not host.survey["supervisor"]["includes_ours"]:
        yield Problem(
            f"{layout.SUPERVISOR_CONF} does not include {layout.PROGRAMS}/*.conf.",
            "Programs written there would never run.",
            "Add that pattern to files in its [include] section.",
        )


@HOSTS.rule("name-clash", ERROR, binding=True)
def name_clash(host: Host) -> Iterator[Problem]:
    foreign = host.survey["supervisor"]["foreign"]
    taken = [program for subject in host.subjects for program in adopted(host.survey, subject)]
    kept = [program for program in foreign if program not in taken]
    names = {name: program for program in kept for name in (program["name"], program["group"])}
    for subject in host.subjects:
        app = subject.app["name"]
        freed = {program["file"] for program in adopted(host.survey, subject)} - {program["file"] for program in kept}
        paths = {layout.program_file(program.name): program.name for program in subject.programs}
        if wanted_tasks(subject):
            paths.update({layout.cron_file(app): app, layout.script_file(app): app})
        for path, name in paths.items():
            file = host.survey["files"].get(path)
            if name != app and name in names:
                what = f"{names[name]['file']}, line {names[name]['line']}, already has a program or group '{name}'."
            elif file and file["app"] != app and path not in freed:
                writer = f"belongs to the app '{file['app']}'" if file["app"] else "was not written by the collection"
                what = f"{path} exists and {writer}."
            else:
                continue
            fix = "Set adopt: true on the app to take over its hand-written workers, or choose another name."
            if subject.app["adopt"]:
                fix = "adopt takes over only this app's queue workers: move the rest, or choose another name."
            yield Problem(what, "The collection overwrites nothing that is not its own.", fix, name, app)


@HOSTS.rule("file-clash", ERROR, binding=True)
def file_clash(host: Host) -> Iterator[Problem]:
    for path, file in host.survey["files"].items():
        if not file["ours"] and (path == layout.DROP_IN or path in (layout.LAUNCHER, layout.DRAIN)):
            yield Problem(
                f"{path} exists and was not written by the collection.",
                "The collection needs that path, and overwrites nothing that is not its own.",
                "Rename that file.",
            )


@HOSTS.rule("unmanaged-program", WARNING)
def unmanaged_program(host: Host) -> Iterator[Problem]:
    for subject in host.subjects:
        for program in [] if subject.app["adopt"] else serving(host.survey, subject):
            yield Problem(
                f"program '{program['name']}' in {program['file']} also runs this app's queues.",
                "It is not checked, and a deploy leaves it on old code.",
                "Run the audit playbook, then set adopt: true on the app; or remove that program.",
                subject.app["name"],
                subject.app["name"],
            )


@HOSTS.rule("redis-queue-shared", WARNING)
def redis_queue_shared(host: Host) -> Iterator[Problem]:
    first: dict[tuple[str, str], Subject] = {}
    for subject in host.subjects:
        name = subject.app["name"]
        for place in sorted({place for lane in subject.lanes if lane.driver == "redis" for place in lane.places}):
            other = first.setdefault(place, subject)
            if other.app["path"] != subject.app["path"]:
                yield Problem(
                    f"the app '{other.app['name']}' polls the same Redis queue '{place[1]}'.",
                    "Each would take the other's jobs, and fail them or run them against the wrong data.",
                    "Give each app its own REDIS_PREFIX or REDIS_DB.",
                    name,
                    name,
                )


@HOSTS.rule("memory-host", WARNING)
def memory_host(host: Host) -> Iterator[Problem]:
    shares = {subject.app["name"]: memory_needed(subject.programs) for subject in host.subjects}
    needed, total = sum(shares.values()), host.survey["memory"]
    if needed and needed + host.reserve > total:
        yield Problem(
            f"workers may grow to {needed} MB; with a reserve of {host.reserve} MB that exceeds the host's {total} MB.",
            "The kernel would kill a process, perhaps in the middle of a job.",
            "Lower processes or memory, use processes: auto, or set queue_workers_memory_reserve.",
            app=max(shares, key=lambda name: shares[name]),
        )
