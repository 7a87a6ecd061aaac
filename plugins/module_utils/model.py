"""The plain data that travels between the controller and a server."""

from __future__ import annotations

from typing import Any, Literal, TypedDict


class StokerError(Exception):
    """A failure whose text is meant for the operator and holds no secret."""


# What the user declared, with defaults filled in. The keys are described in the role's argument specs.


class Worker(TypedDict):
    name: str
    connection: str | None
    queue: list[str] | None
    processes: int | Literal["auto"]
    workload: str
    timeout: int
    longest_job: int | None
    retry_after: int | None
    stopwaitsecs: int | None
    tries: int
    backoff: list[int]
    sleep: float
    max_time: int
    max_jobs: int | None
    memory: int | None
    rest: float | None
    force: bool
    json: bool
    environment: dict[str, str]


class Horizon(TypedDict):
    timeout: int | None
    retry_after: int | None
    longest_job: int | None
    stopwaitsecs: int | None
    snapshot: bool


class App(TypedDict):
    name: str
    path: str
    user: str
    php: str
    state: str
    environment: dict[str, str]
    workers: list[Worker]
    horizon: Horizon | None
    scheduler: bool
    prune_failed: int | None
    prune_batches: int | None
    monitor: bool
    max_queue_size: int | None
    log_dir: str
    log_max_size: int
    log_backups: int
    ignore: list[str]
    adopt: bool


class Manifest(TypedDict):
    """An app as it was last provisioned, kept on the server for the playbooks that do not change its settings."""

    format: int
    app: App
    margin: int
    inspect: bool


# What the booted app says of itself. A key is missing when the boot did not get that far.


class Connection(TypedDict, total=False):
    driver: str
    queue: str
    retry_after: Any
    block_for: Any
    pop_throws: bool  # the driver cannot compute with this retry_after
    store: str | None  # equal for connections whose queues are the same rows or keys
    cluster: bool
    first: str | None  # the connection that a failover pops


class HorizonSupervisor(TypedDict):
    name: str
    connection: str
    queue: str | None
    balance: str
    processes: int
    timeout: int
    tries: int
    sleep: float
    rest: float
    memory: int


class HorizonPlan(TypedDict, total=False):
    environment: str
    environments: list[str]
    matched: str | None
    supervisors: list[HorizonSupervisor]
    cluster: bool
    error: str


class Job(TypedDict, total=False):
    name: str
    timeout: int | None  # None: the class sets one, but it cannot be read
    connection: str | None
    queue: str | None
    computed: bool  # it picks its connection or its queue at run time


class Store(TypedDict, total=False):
    error: str | None
    missing_table: str | None
    eviction: str | None


class Boot(TypedDict, total=False):
    error: str
    oversized: bool  # the error is that the answer passed the limit
    outage: str  # where the app's own code met a store that is down
    missing_functions: list[str]
    memory_limit: int | None
    laravel: str
    environment: str
    config_cached: bool
    unwritable: list[str]
    default: str
    connections: dict[str, Connection]
    options: list[str]
    commands: list[str]
    scheduled: list[str]
    cache: dict[str, Any]
    horizon: HorizonPlan | None
    jobs: list[Job]
    unloadable: list[str]
    maintenance: bool
    stores: dict[str, Store]  # "cache", "failed" and "queue:CONNECTION"


# What inspection finds on a server.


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
    account: Account | None
    storage_owner: str | None
    php: str | None
    logs: LogFolder
    scheduler_log: bool
    foreign_cron: list[str]
    boot: Boot
    worker_boots: dict[str, Boot]  # for workers with an environment of their own


class FoundFile(TypedDict):
    ours: bool
    app: str | None
    digest: str
    mode: int
    owner: str
    text: str  # without environment values, and empty for somebody else's file


class ForeignProgram(TypedDict):
    name: str
    group: str
    file: str
    line: int
    release: str | None  # the app that it runs queue workers for


LIVE = ("RUNNING", "STARTING", "STOPPING")  # the states in which a process exists


class Process(TypedDict):
    group: str
    name: str
    state: str
    pid: int
    started: int
    log: str


class Service(TypedDict):
    active: bool
    enabled: bool


class SupervisorFacts(TypedDict):
    includes_ours: bool
    broken: list[dict[str, str]]  # file and problem
    foreign: list[ForeignProgram]
    stale: list[str]  # groups whose files differ from what the daemon runs
    processes: list[Process]
    descriptors: int | None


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
    unfinished: list[str]
    supervisor: SupervisorFacts
    apps: dict[str, AppFacts]


class _Extras(TypedDict, total=False):
    vitals: bool  # also watch the processes, and answer with an Observation


class Inspection(_Extras):
    """What to inspect."""

    apps: list[App]
    installed: list[str]  # further apps, by name, as their manifests describe them
    releases: dict[str, str]
    script: str | None  # None: boot nothing
    time_limit: int


# What a run asks a server to become.


class File(TypedDict):
    path: str
    text: str
    mode: int
    owner: str


class AppChange(TypedDict):
    name: str
    whole: bool  # the files are all that the app has: others go, and a failure restores the old ones
    files: list[File]
    edits: dict[str, dict[str, str]]  # program -> option -> value
    programs: list[str] | None  # None: all
    restart: bool
    recycling: list[str]  # programs whose workers leave and come back by design
    horizon_workers: bool
    adopt: list[str]
    user: str | None
    log_dir: str | None
    scheduler_log: str | None
    interrupt: bool


class Change(TypedDict):
    packages: list[str]
    services: list[str]
    files: list[File]
    remove: list[str]
    apps: list[AppChange]
    wait: bool
