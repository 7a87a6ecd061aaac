"""What inspection finds on a server."""

from __future__ import annotations

from typing import TypedDict

from .activity import Process
from .app import App
from .boot import Boot
from .file import FoundFile
from .manifest import Manifest
from .tallies import Measured
from .unmanaged import UnmanagedWorker


class Account(TypedDict):
    uid: int
    gid: int
    groups: list[int]
    home: str


class LogFolder(TypedDict):
    writable_at: str | None
    readable: bool
    ours: bool  # missing, or one whose owner and mode the collection keeps
    ready: bool


class AppFacts(TypedDict):
    deployed: bool
    release: str
    linked: bool
    upcoming: bool  # the release is not the one that the app's path leads to
    account: Account | None
    storage_owner: str | None
    php: str | None
    logs: LogFolder
    scheduler_log: bool
    missing_packages: int  # how many of composer.lock are not installed
    foreign_cron: list[str]
    full_disks: list[str]  # the mount points of those that it needs
    changed_environment: dict[str, list[str]]  # by program, the names whose values differ from the manifest's
    measured: Measured | None
    boot: Boot
    worker_boots: dict[str, Boot]  # for workers with an environment of their own


class ForeignDaemon(TypedDict):
    command: str
    arguments: str  # a digest, as they may be secret


class ForeignProgram(TypedDict):
    name: str
    group: str
    file: str
    line: int
    release: str | None  # the app that it runs queue workers or a daemon for
    daemon: ForeignDaemon | None


class Service(TypedDict):
    active: bool
    enabled: bool


class SupervisorFacts(TypedDict):
    includes_ours: bool
    broken: list[dict[str, str]]  # file and problem
    foreign: list[ForeignProgram]
    stale: list[str]  # groups whose files differ from what supervisord runs
    processes: list[Process]
    unverified: list[str]  # programs with a process that is still starting, and has not polled yet
    descriptors: int | None
    others: list[str]  # signs of a Supervisor that is not the package's; not looked for while the package's answers


class Survey(TypedDict):
    system: str
    supported: bool
    systemd: bool
    unit_stale: bool
    cores: int
    memory: int
    packages: list[str]
    services: dict[str, Service]
    files: dict[str, FoundFile]
    manifests: dict[str, Manifest]  # with environment values blanked
    deployed_at: dict[str, str]  # the release of each installed app that has one
    unfinished: list[str]
    unprepared: list[str]  # apps whose folders or programs are not as their manifests need them
    damaged: dict[str, list[str]]  # by app, its manifest and saved state that cannot be read
    supervisor: SupervisorFacts
    unmanaged: dict[str, list[UnmanagedWorker]]  # by app, its workers outside Supervisor
    apps: dict[str, AppFacts]


class _Extras(TypedDict, total=False):
    vitals: bool  # also watch the processes, and answer with an Observation
    alone: bool  # leave out the host's units and crontabs, whose workers are booted as their own users
    thorough: bool  # take the time to read long queues


class Inspection(_Extras):
    """What to inspect."""

    apps: list[App]
    installed: list[str]  # further apps, by name, as their manifests describe them
    releases: dict[str, str]
    script: str | None  # None: boot nothing
    time_limit: int
