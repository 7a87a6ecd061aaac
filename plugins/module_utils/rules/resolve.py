"""Resolve what was declared and what the app says into programs whose numbers know their source."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..model import paths
from ..model.app import App, Horizon, Worker, worker_options
from ..model.arguments import GLOBAL_FLAGS
from ..model.boot import Boot, Connection, HorizonSupervisor
from ..model.finding import Scope
from ..model.holds import scaled_app
from ..model.program import LARAVEL_MEMORY, Kind
from ..model.survey import AppFacts, Survey
from ..model.tallies import Measured, nothing_measured
from . import connections
from .ordering import Chain, Seconds, safe_stopwaitsecs

LARAVEL_TIMEOUT = 60
BRIEF_LIFE = 10


@dataclass
class WorkerPool:
    """Workers with one set of options: a queue:work program, or one of Horizon's supervisors."""

    app: str
    program: str
    boot: Boot
    connection: str | None
    config: Connection | None
    queues: list[str]
    chain: Chain
    declared_retry_after: int | None
    assumed: bool
    processes: int
    sleep: float
    rest: float
    memory: int
    options: list[str] = field(default_factory=list)
    supervisor: HorizonSupervisor | None = None

    @property
    def label(self) -> str:
        return f"{self.program} ({self.supervisor['name']})" if self.supervisor else self.program

    @property
    def scope(self) -> Scope:
        return Scope(self.app, self.label, self.program, self.supervisor["name"] if self.supervisor else "")

    @property
    def driver(self) -> str | None:
        return self.config.get("driver") if self.config else None

    @property
    def queue_names(self) -> list[str]:
        """As reports write them: CONNECTION:QUEUE."""
        return [f"{self.connection}:{queue}" for queue in self.queues]

    @property
    def queue_keys(self) -> set[tuple[str, str]]:
        """The queues that it polls, named so that equal keys hold the same jobs."""
        store = self.config.get("store") if self.config else None
        return {(store, queue) for queue in self.queues} if store else set()


@dataclass
class Program:
    name: str
    worker: Worker | None  # None for Horizon and for a daemon
    processes: int
    stopwaitsecs: int
    pools: list[WorkerPool]
    kind: Kind = Kind.WORKER
    max_processes: int | None = None

    @property
    def recycles(self) -> bool:
        """Whether its workers may leave by design within seconds."""
        brief = self.worker and (self.worker["max_jobs"] or 0 < self.worker["max_time"] <= BRIEF_LIFE)
        return bool(brief or any(pool.boot.get("maintenance") for pool in self.pools))


@dataclass
class ResolvedApp:
    """One app, ready to be checked. `found` is None when no server was asked."""

    app: App
    found: AppFacts | None
    programs: list[Program]
    margin: int

    @property
    def scope(self) -> Scope:
        return Scope(self.app["name"], self.app["name"])

    @property
    def release(self) -> str | None:
        """The folder that the app's path leads to, if it is deployed."""
        return self.found["release"] if self.found and self.found["deployed"] else None

    @property
    def measured(self) -> Measured:
        return (self.found and self.found.get("measured")) or nothing_measured()

    def ignores(self, rule: str, name: str) -> bool:
        return f"{rule}:{name}" in self.app["ignore"]

    @property
    def boot(self) -> Boot:
        return self.found["boot"] if self.found else {}

    @property
    def boots(self) -> list[Boot]:
        """With those of workers that have an environment of their own."""
        return [self.boot, *(self.found["worker_boots"].values() if self.found else [])]

    @property
    def pools(self) -> list[WorkerPool]:
        return [pool for program in self.programs for pool in program.pools]


def resolve(app: App, found: AppFacts | None, margin: int) -> ResolvedApp:
    resolved = ResolvedApp(app, found, [], margin)
    own_boots = found["worker_boots"] if found else {}
    for worker in app["workers"]:
        boot = own_boots.get(worker["name"], resolved.boot)
        resolved.programs.append(worker_program(app, worker, boot, margin))
    if app["horizon"]:
        resolved.programs.append(horizon_program(app, app["horizon"], resolved.boot, margin))
    for daemon in app["daemons"]:
        name = paths.program_name(app, daemon["name"])
        resolved.programs.append(Program(name, None, daemon["processes"], daemon["stopwaitsecs"], [], Kind.DAEMON))
    share_database_queues(resolved.pools)
    return resolved


def worker_program(app: App, worker: Worker, boot: Boot, margin: int) -> Program:
    name = paths.program_name(app, worker["name"])
    pool = _pool(
        app,
        name,
        boot,
        worker["connection"],
        worker["queue"],
        Seconds(worker["timeout"], "worker setting"),
        worker,
        margin,
    )
    pool.processes = 1 if worker["processes"] == "auto" else worker["processes"]
    pool.sleep, pool.rest, pool.memory = worker["sleep"], worker["rest"] or 0, worker["memory"] or LARAVEL_MEMORY
    further = [word[2:].partition("=")[0] for word in worker["arguments"] if word.startswith("--")]
    pool.options = [*worker_options(worker), *(option for option in further if option not in GLOBAL_FLAGS)]
    most = pool.processes if worker["max_processes"] == "auto" else worker["max_processes"]
    return Program(name, worker, pool.processes, pool.chain.stopwaitsecs.value, [pool], max_processes=most)


def horizon_program(app: App, declared: Horizon, boot: Boot, margin: int) -> Program:
    name = paths.program_name(app, "horizon")
    supervisors = (boot.get("horizon") or {}).get("supervisors", [])
    slowest = max(supervisors, key=lambda supervisor: supervisor["timeout"], default=None)
    pools = []
    for supervisor in supervisors:
        own: Horizon = declared if supervisor is slowest else {**declared, "longest_job": None, "retry_after": None}
        queues = supervisor["queue"].split(",") if supervisor["queue"] else None
        timeout = Seconds(supervisor["timeout"], "config/horizon.php")
        pool = _pool(app, name, boot, supervisor["connection"], queues, timeout, own, margin)
        pool.supervisor = supervisor
        pool.processes, pool.memory = supervisor["processes"], supervisor["memory"]
        pool.sleep, pool.rest = supervisor["sleep"], supervisor["rest"]
        pools.append(pool)
    if not pools:
        given = declared["timeout"]
        timeout = Seconds(LARAVEL_TIMEOUT, "Horizon's default") if given is None else Seconds(given, "declared")
        pools.append(_pool(app, name, {}, None, None, timeout, declared, margin))
    stopwaitsecs = max(pool.chain.stopwaitsecs for pool in pools)
    for pool in pools:
        pool.chain = replace(pool.chain, stopwaitsecs=stopwaitsecs)
    return Program(name, None, 1, stopwaitsecs.value, pools, Kind.HORIZON)


def _pool(
    app: App,
    program: str,
    boot: Boot,
    connection: str | None,
    queues: list[str] | None,
    timeout: Seconds,
    declared: Worker | Horizon,
    margin: int,
) -> WorkerPool:
    name, config = connections.popped(boot, connection)
    queues = queues or connections.default_queues(boot, connection)
    retry_after = connections.retry_after(boot, name, config) if name and config else None
    if retry_after is None and declared["retry_after"] is not None:
        retry_after = Seconds(declared["retry_after"], "declared")
    assumed = retry_after is None and not boot
    if assumed:
        retry_after = Seconds(connections.STOCK_RETRY_AFTER, "assumed: Laravel's stock value")
    block_for = connections.block_for(config, len(queues)) if config else 0
    stopwaitsecs = safe_stopwaitsecs(timeout.value, (retry_after or timeout).value, block_for, margin)
    if declared["stopwaitsecs"] is not None:
        stopwaitsecs = Seconds(declared["stopwaitsecs"], "declared")
    chain = Chain(declared["longest_job"], timeout, retry_after, stopwaitsecs, block_for, margin)
    return WorkerPool(
        app["name"], program, boot, name, config, queues, chain, declared["retry_after"], assumed, 0, 0, 0, 0
    )


def share_database_queues(pools: list[WorkerPool]) -> None:
    """On the database driver any poller takes a job back once its own retry_after is over, so the least counts."""
    least: dict[tuple[str, str], tuple[int, str | None]] = {}
    pollers = [(pool, pool.chain.retry_after) for pool in pools if pool.driver == "database"]
    for pool, own in pollers:
        for queue_key in pool.queue_keys:
            if own and (queue_key not in least or own.value < least[queue_key][0]):
                least[queue_key] = own.value, pool.connection
    for pool, own in pollers:
        rivals = sorted(
            (least[queue_key][0], str(least[queue_key][1]), queue_key[1])
            for queue_key in pool.queue_keys
            if queue_key in least
        )
        if own and rivals and rivals[0][0] < own.value:
            value, connection, queue = rivals[0]
            shared = Seconds(value, f"connection '{connection}', which also polls queue '{queue}'")
            pool.chain = replace(pool.chain, retry_after=shared)


def installed_app(survey: Survey, name: str) -> ResolvedApp:
    """An app as `site` last provisioned it, with the sizes that are in force."""
    manifest = survey["manifests"][name]
    return resolve(scaled_app(manifest), survey["apps"][name], manifest["margin"])
