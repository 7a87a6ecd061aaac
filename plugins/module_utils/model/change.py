"""What a run asks a server to become, and what the server answers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict, cast

from .enums import TextEnum
from .file import File
from .following import Deploy
from .holds import holds_of
from .manifest import Holds, Manifest, manifest_json, updated
from .program import ProgramSpec, ProgramUpdate


class Verb(TextEnum):
    """What an operator can ask of installed programs."""

    DEPLOY = "deploy"  # a restart into a new release, which the scheduler follows too
    RESTART = "restart"
    START = "start"
    STOP = "stop"
    PAUSE = "pause"
    DRAIN = "drain"  # whole apps, with their daemons and their scheduler
    RESUME = "resume"


ALWAYS_AWAITED = (Verb.PAUSE, Verb.DRAIN)  # their point is that nothing runs when they return


class Operation(TextEnum):
    PROVISION = "provision"  # replaces all of the app's files; a failure restores the old ones
    REMOVE = "remove"
    RESTART = "restart"
    UPDATE = "update"  # starts or stops programs


class Expectation(TypedDict):
    """What is known of how a program's new workers behave."""

    supervisors: list[str] | None  # Horizon's; None: the program's workers are all alike, or the plan was not read
    recycles: bool  # they may leave by design within seconds
    handles_signals: bool


class AppChange(TypedDict):
    name: str
    operation: Operation
    manifest: Manifest | None  # for PROVISION
    updates: dict[str, ProgramUpdate]  # for RESTART and UPDATE, which concern only these programs
    holds: Holds | None  # likewise; None: they stay
    files: list[File]  # beside the manifest
    expectations: dict[str, Expectation]
    adopt: list[str]
    succeeds: list[str]  # apps that the same run removes from the same folder
    interrupt: bool  # the scheduler
    drains: bool  # it has ended only when no scheduled task runs either
    deploy: Deploy | None
    remove_logs: bool
    fingerprint: str  # of the app's files, when the change was planned
    release: str | None  # that was validated; None: the app is not deployed


class Change(TypedDict):
    packages: list[str]
    services: list[str]
    files: list[File]  # shared by all apps
    remove: list[str]
    uninstall: bool  # once no app is left, remove all shared files
    apps: list[AppChange]
    wait: bool
    time_limit: int  # for a boot


class RunState(TextEnum):
    WORKING = "working"
    WAITING_FOR_JOBS = "waiting-for-jobs"  # and for nothing else
    OUTDATED = "outdated"  # the server has changed since the plan was made; nothing was done
    DONE = "done"


class Failure(TypedDict):
    summary: str
    details: list[str]


class Outcome(TypedDict):
    state: RunState
    notes: list[str]  # until it is done, what it waits for
    warnings: list[str]
    failures: list[Failure]


def outcome(state: RunState, notes: Iterable[str] = (), failures: Iterable[Failure] = ()) -> Outcome:
    return {"state": state, "notes": list(notes), "warnings": [], "failures": list(failures)}


def failure_of(text: str) -> Failure:
    summary, *details = text.splitlines()
    return {"summary": summary, "details": details}


def replaces_all(change: AppChange) -> bool:
    return change["operation"] in (Operation.PROVISION, Operation.REMOVE)


def outdated(change: AppChange) -> list[int] | None:
    """The launchers that the change replaces, whatever their settings. None: all."""
    if change["operation"] != Operation.RESTART:
        return []
    return change["deploy"]["outdated"] if change["deploy"] else None


def _manifest_after(change: AppChange, installed: Manifest | None) -> Manifest | None:
    if change["operation"] == Operation.REMOVE:
        return None
    if change["manifest"]:
        return change["manifest"]
    before = cast(Manifest, installed)
    return {**updated(before, change["updates"]), **(change["holds"] or holds_of(before))}


def changed_specs(change: AppChange, installed: Manifest | None) -> list[ProgramSpec]:
    """The programs that the change is about, as they are to be."""
    manifest = _manifest_after(change, installed)
    specs = (manifest["programs"] if manifest else {}).items()
    return [spec for name, spec in specs if replaces_all(change) or name in change["updates"]]


def app_files(change: AppChange, installed: Manifest | None) -> list[File]:
    """The files that the change gives to the app."""
    manifest = _manifest_after(change, installed)
    return [*change["files"], manifest_json(manifest)] if manifest else []
