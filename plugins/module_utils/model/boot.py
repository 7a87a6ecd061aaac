"""What the booted app says of itself. A key is missing when the boot did not get that far."""

from __future__ import annotations

from typing import Any, TypedDict

from .pickup import Obstacle


class Sqlite(TypedDict):
    connection: str  # in config/database.php
    file: str | None  # a hash
    mode: str  # its transaction_mode, in capitals
    honours_mode: bool


class Connection(TypedDict, total=False):
    driver: str
    queue: str
    retry_after: Any
    block_for: Any
    block_time: dict[str, int]  # seconds on the first of a worker's queues, and on each further one
    pickup_obstacle: Obstacle | None
    pop_throws: bool  # the driver cannot compute with this retry_after
    store: str | None  # equal for connections whose queues are the same rows or keys
    cluster: bool
    redis: str  # the name of its Redis connection
    sqlite: Sqlite | None
    first: str | None  # the connection that a failover pops
    members: list[str]  # all that it pushes to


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
    force: bool


class HorizonPlan(TypedDict, total=False):
    environment: str
    environments: list[str]
    matched: str | None
    supervisors: list[HorizonSupervisor]
    cluster: bool
    supports_cluster: bool
    error: str


class Job(TypedDict, total=False):
    name: str
    timeout: int | None  # None: the class sets one, but it cannot be read
    connection: str | None
    queue: str | None
    computed: bool  # it picks its connection or its queue at run time


class Route(TypedDict):
    """Where some classes send themselves."""

    connection: str | None
    queue: str | None
    jobs: list[str]


class Store(TypedDict, total=False):
    error: str | None
    missing_table: str | None
    eviction: str | None
    refusal: str | None  # why it takes no write


class RedisConnection(TypedDict):
    databases: list[str]  # two connections with one of these in common reach the same database
    packing: list[str]  # of phpredis's options serializer and compression, those that are on
    caches: list[str]  # the cache stores that it holds


class UnwritableLog(TypedDict):
    channel: str
    default: bool  # the default channel writes to it
    file: str
    obstacle: str  # the file itself, or a folder above it


class WaitingJobs(TypedDict):
    missing: dict[str, int]  # class that the release lacks -> jobs that need it
    read: int
    complete: bool


class ClosedFolder(TypedDict):
    path: str
    owner: str
    mode: int


class OldPhp(TypedDict):
    found: str
    needed: str


class ScheduledTask(TypedDict):
    name: str
    next: int | None  # when it is due
    fault: str | None  # its expression or time zone, if that makes no sense


class Boot(TypedDict, total=False):
    error: str
    check_failed: bool  # the error is one of the inspection itself, as at an answer that makes no sense
    oversized: bool  # the error is that the answer passed the limit
    closed: ClosedFolder  # the error is that the user cannot reach the app
    old_php: OldPhp  # the error is that Composer's platform check failed
    outage: str  # where the app's own code met a store that is down
    missing_functions: list[str]
    memory_limit: int | None
    laravel: str
    environment: str
    config_cached: bool
    config_stale: bool  # .env is newer than that
    unwritable: list[str]
    unwritable_logs: list[UnwritableLog]
    default: str
    connections: dict[str, Connection]
    options: list[str]
    commands: list[str]
    unknown_commands: list[str]  # of the daemons
    scheduled: list[str]
    tasks: dict[str, ScheduledTask]  # by key, if this host runs the scheduler
    schedule_error: str  # why it could not be loaded
    cache: dict[str, Any]
    horizon: HorizonPlan | None
    jobs: list[Job]
    routes: list[Route]
    unloadable: list[str]
    syntax_errors: dict[str, str]  # class -> file and line
    load_errors: dict[str, str]  # class -> cause
    database: str | None  # equal where the default database is the same
    horizon_paused: bool
    maintenance: bool
    stores: dict[str, Store]  # "cache", "failed" and "queue:CONNECTION"
    redis: dict[str, RedisConnection]  # those of queues and of caches
    waiting: WaitingJobs


class Reading(TypedDict, total=False):
    error: str
    size: int
    since: int | None  # when the oldest job became ready
    marks: list[str]  # of the first jobs in a Redis list, if they do not tell that
    oldest: int | None  # its age, which the server works out from those
    paused: bool
    connection: str  # this and the name, for a queue that no worker polls
    name: str


class Code(TypedDict):
    file: str  # the last that was edited
    changed: int
    hash: str


class QueueBoot(Boot, total=False):
    """What queues.php adds to a boot."""

    queues: dict[str, Reading]  # by CONNECTION:QUEUE
    other_queues: dict[str, Reading]
    code: Code
    schedule_paused: bool
    failed: dict[str, int] | None  # likewise; None: failed jobs cannot be counted
