"""Resolve what was declared and what the app says into programs whose numbers know their source."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..layout import program_name
from ..model import App, AppFacts, Boot, Connection, Horizon, HorizonSupervisor, Worker
from . import connections
from .ordering import Chain, Seconds, safe_stopwaitsecs

LARAVEL_TIMEOUT = 60
LARAVEL_MEMORY = 128


@dataclass
class Lane:
    """Workers with one set of options: a queue:work program, or one of Horizon's supervisors."""

    program: str
    label: str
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
    def driver(self) -> str | None:
        return self.config.get("driver") if self.config else None

    @property
    def places(self) -> set[tuple[str, str]]:
        """The queues that it polls, named so that equal places hold the same jobs."""
        store = self.config.get("store") if self.config else None
        return {(store, queue) for queue in self.queues} if store else set()


@dataclass
class Program:
    name: str
    worker: Worker | None  # None for Horizon
    processes: int
    stopwaitsecs: int
    lanes: list[Lane]


@dataclass
class Subject:
    """One app, ready to be judged. `found` is None when no server was asked."""

    app: App
    found: AppFacts | None
    programs: list[Program]
    margin: int

    @property
    def boot(self) -> Boot:
        return self.found["boot"] if self.found else {}

    @property
    def lanes(self) -> list[Lane]:
        return [lane for program in self.programs for lane in program.lanes]


def resolve(app: App, found: AppFacts | None, margin: int) -> Subject:
    subject = Subject(app, found, [], margin)
    own_boots = found["worker_boots"] if found else {}
    for worker in app["workers"]:
        boot = own_boots.get(worker["name"], subject.boot)
        subject.programs.append(worker_program(program_name(app, worker["name"]), worker, boot, margin))
    if app["horizon"]:
        subject.programs.append(horizon_program(program_name(app, "horizon"), app["horizon"], subject.boot, margin))
    share_database_queues(subject.lanes)
    return subject


def worker_options(worker: Worker) -> dict[str, str | None]:
    """The options of queue:work, in the order in which they are written. A flag has no value."""
    values = {
        "queue": ",".join(worker["queue"] or []) or None,
        "timeout": worker["timeout"],
        "tries": worker["tries"],
        "backoff": ",".join(map(str, worker["backoff"])),
        "sleep": f"{worker['sleep']:g}",
        "max-time": worker["max_time"] or None,
        "max-jobs": worker["max_jobs"] or None,
        "memory": worker["memory"],
        "rest": f"{worker['rest']:g}" if worker["rest"] else None,
    }
    flags = {"force": worker["force"], "json": worker["json"]}
    return {
        **{name: str(value) for name, value in values.items() if value is not None},
        **{name: None for name, given in flags.items() if given},
    }


def worker_program(name: str, worker: Worker, boot: Boot, margin: int) -> Program:
    lane = _lane(
        name, boot, worker["connection"], worker["queue"], Seconds(worker["timeout"], "worker setting"), worker, margin
    )
    lane.processes = 1 if worker["processes"] == "auto" else worker["processes"]
    lane.sleep, lane.rest, lane.memory = worker["sleep"], worker["rest"] or 0, worker["memory"] or LARAVEL_MEMORY
    lane.options = list(worker_options(worker))
    return Program(name, worker, lane.processes, lane.chain.stopwaitsecs.value, [lane])


def horizon_program(name: str, declared: Horizon, boot: Boot, margin: int) -> Program:
    supervisors = (boot.get("horizon") or {}).get("supervisors", [])
    slowest = max(supervisors, key=lambda supervisor: supervisor["timeout"], default=None)
    lanes = []
    for supervisor in supervisors:
        own: Horizon = declared if supervisor is slowest else {**declared, "longest_job": None, "retry_after": None}
        queues = supervisor["queue"].split(",") if supervisor["queue"] else None
        timeout = Seconds(supervisor["timeout"], "config/horizon.php")
        lane = _lane(name, boot, supervisor["connection"], queues, timeout, own, margin)
        lane.label, lane.supervisor = f"{name} ({supervisor['name']})", supervisor
        lane.processes, lane.memory = supervisor["processes"], supervisor["memory"]
        lane.sleep, lane.rest = supervisor["sleep"], supervisor["rest"]
        lanes.append(lane)
    if not lanes:
        given = declared["timeout"]
        timeout = Seconds(LARAVEL_TIMEOUT, "Horizon's default") if given is None else Seconds(given, "declared")
        lanes.append(_lane(name, {}, None, None, timeout, declared, margin))
    stopwaitsecs = max(lane.chain.stopwaitsecs for lane in lanes)
    for lane in lanes:
        lane.chain = replace(lane.chain, stopwaitsecs=stopwaitsecs)
    return Program(name, None, 1, stopwaitsecs.value, lanes)


def _lane(
    program: str,
    boot: Boot,
    connection: str | None,
    queues: list[str] | None,
    timeout: Seconds,
    declared: Worker | Horizon,
    margin: int,
) -> Lane:
    name, config = connections.popped(boot, connection)
    queues = queues or connections.default_queues(boot, connection)
    retry_after = connections.retry_after(boot, name, config) if name and config else None
    if retry_after is None and declared["retry_after"] is not None:
        retry_after = Seconds(declared["retry_after"], "declared")
    assumed = retry_after is None and not boot
    if assumed:
        retry_after = Seconds(connections.STOCK_RETRY_AFTER, "assumed: Laravel's stock value")
    block_for = connections.block_for(boot, config, len(queues)) if config else 0
    stopwaitsecs = safe_stopwaitsecs(timeout.value, (retry_after or timeout).value, block_for, margin)
    if declared["stopwaitsecs"] is not None:
        stopwaitsecs = Seconds(declared["stopwaitsecs"], "declared")
    chain = Chain(declared["longest_job"], timeout, retry_after, stopwaitsecs, block_for, margin)
    return Lane(program, program, boot, name, config, queues, chain, declared["retry_after"], assumed, 0, 0, 0, 0)


def share_database_queues(lanes: list[Lane]) -> None:
    """On the database driver any poller takes a job back once its own retry_after is over, so the least counts."""
    least: dict[tuple[str, str], tuple[int, str | None]] = {}
    pollers = [(lane, lane.chain.retry_after) for lane in lanes if lane.driver == "database"]
    for lane, own in pollers:
        for place in lane.places:
            if own and (place not in least or own.value < least[place][0]):
                least[place] = own.value, lane.connection
    for lane, own in pollers:
        rivals = sorted((least[place][0], str(least[place][1]), place[1]) for place in lane.places if place in least)
        if own and rivals and rivals[0][0] < own.value:
            value, connection, queue = rivals[0]
            shared = Seconds(value, f"connection '{connection}', which also polls queue '{queue}'")
            lane.chain = replace(lane.chain, retry_after=shared)
