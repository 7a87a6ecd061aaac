"""What the user declared, with defaults filled in. The keys are described in the role's argument specs."""

from __future__ import annotations

from typing import Literal, TypedDict

from .pickup import Pickup


class Controls(TypedDict):
    """What any program may set of its processes."""

    nice: int | None
    umask: str | None
    php_ini: dict[str, str]
    max_memory: int | None
    supervisor_options: dict[str, str]


class Worker(Controls):
    name: str
    connection: str | None
    queue: list[str] | None
    processes: int | Literal["auto"]
    max_processes: int | Literal["auto"] | None
    workload: str
    timeout: int
    longest_job: int | None
    retry_after: int | None
    stopwaitsecs: int | None
    tries: int
    backoff: list[int]
    sleep: float
    instant_pickup: Pickup
    scale_to_zero: bool
    max_time: int
    max_jobs: int | None
    memory: int | None
    rest: float | None
    force: bool
    json: bool
    max_wait: int | None
    arguments: list[str]
    environment: dict[str, str]


class Horizon(Controls):
    timeout: int | None
    retry_after: int | None
    longest_job: int | None
    stopwaitsecs: int | None
    snapshot: bool


class AppDaemon(Controls):
    name: str
    command: list[str]
    processes: int
    stopwaitsecs: int
    environment: dict[str, str]


ProgramSettings = Worker | Horizon | AppDaemon


class App(TypedDict):
    name: str
    path: str
    user: str
    operators: list[str]
    php: str
    state: str
    environment: dict[str, str]
    workers: list[Worker]
    horizon: Horizon | None
    daemons: list[AppDaemon]
    nice: int | None
    umask: str | None
    php_ini: dict[str, str]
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
    guard: bool
    follow_deploys: bool
    scale_to_zero: bool
    history_max_size: int
    max_wait: int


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


def php_ini_of(app: App, program: Controls | None) -> dict[str, str]:
    return {**app["php_ini"], **(program["php_ini"] if program else {})}


def programs_by_name(app: App) -> dict[str, ProgramSettings]:
    """Each under its own name, without the app's in front."""
    found: dict[str, ProgramSettings] = {worker["name"]: worker for worker in app["workers"]}
    found |= {"horizon": app["horizon"]} if app["horizon"] else {}
    return found | {daemon["name"]: daemon for daemon in app["daemons"]}
