"""The plain data that the audit gets from a server. Ansible prints it under -vvv, so it holds no secret."""

from __future__ import annotations

from typing import TypedDict

from .app import App
from .arguments import Arguments
from .carried import Carried
from .enums import TextEnum
from .survey import AppFacts
from .unmanaged import Location, Manager, Unit


class AuditRequest(TypedDict):
    config: str | None
    blank: App  # an app with every default
    script: str | None  # None: boot nothing
    time_limit: int


class Variable(TypedDict):
    value: str | None  # only for the few names that are never secret
    variant: int  # equal where the values of one name are equal


class Declared(TypedDict):
    """What the manifest adds to a program that the collection wrote."""

    app: str
    processes: int | None  # that always run
    retry_after: int | None
    longest_job: int | None
    margin: int
    inspect: bool
    ignore: list[str]


class Log(TypedDict):
    key: str
    path: str
    rotated_by: int  # how many streams write and rotate it
    writable_at: str | None


class Installation(TypedDict):
    """An app as some programs run it: one folder, user, PHP and environment, and so one boot."""

    path: str
    current: str | None  # the link to follow, if the path is one release
    folder: str  # equal for all the ways to name one app
    user: str | None  # whom it is booted as; None if only root could be
    php: str
    environment: dict[str, Variable]
    facts: AppFacts


class FoundProgram(TypedDict):
    """A worker or a daemon in Supervisor's terms, whatever starts it."""

    manager: Manager
    unit: Unit | None
    overlaps: bool  # it is started again while it still runs
    name: str
    location: Location
    keys: dict[str, Location]
    also_in: list[Location]
    folded: list[str]  # keys whose value has swallowed an indented key=value line
    installation: int
    declared: Declared | None  # None: hand-written
    command: str
    daemon: bool
    uniform: bool  # all its processes run the same command
    arguments: Arguments
    carried: Carried
    launcher: bool
    wrappers: list[str]
    parent: str | None
    other_commands: list[str]
    root: bool
    processes: int
    autostart: bool
    autorestart: str
    startsecs: int
    startretries: int
    stopsignal: str
    stopwaitsecs: int
    stopasgroup: bool
    logs: list[Log]
    running: bool
    differs: bool


class UnparsedCause(TextEnum):
    """Each is also the id of a rule."""

    BROKEN = "supervisor-config"
    COMMAND_UNREADABLE = "command-unreadable"
    FILE_MISSING = "file-missing"
    OTHER_SUPERVISORD = "supervisor-second"
    SCHEDULE_UNREAD = "schedule-unread"
    NO_ANSWER = "not-audited"


class Unparsed(TypedDict):
    """A program or a file of which only one thing can be said."""

    name: str
    location: Location
    why: UnparsedCause
    detail: str


class Discovery(TypedDict):
    config: str | None  # None: there is no Supervisor
    answers: bool
    stop_limit: int | None  # the seconds that systemd gives the service to stop
    programs: list[FoundProgram]
    installations: list[Installation]
    unparsed: list[Unparsed]
    taken: list[str]  # names that an adopted program cannot get
    managed: list[str]
