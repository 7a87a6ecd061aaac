"""Rules about Horizon's own plan. Its supervisors also pass through the ordering and the worker rules."""

from __future__ import annotations

from collections.abc import Iterator

from ..model.boot import HorizonPlan, HorizonSupervisor
from .job_rules import outlasts_horizon, timed_jobs
from .register import ERROR, WARNING, Problem, RuleSet
from .resolve import ResolvedApp, WorkerPool

HORIZON = RuleSet[ResolvedApp]()


def _plan(resolved: ResolvedApp) -> HorizonPlan:
    return (resolved.app["horizon"] and resolved.boot.get("horizon")) or {}


def _supervisors(resolved: ResolvedApp) -> list[tuple[WorkerPool, HorizonSupervisor]]:
    return [(pool, pool.supervisor) for pool in resolved.pools if pool.supervisor]


def _largest_timeout(resolved: ResolvedApp) -> int | None:
    return max((supervisor["timeout"] for _, supervisor in _supervisors(resolved)), default=None)


@HORIZON.rule("horizon-missing", ERROR)
def horizon_missing(resolved: ResolvedApp) -> Iterator[Problem]:
    if resolved.app["horizon"] and "connections" in resolved.boot and not resolved.boot.get("horizon"):
        yield Problem(
            "horizon is set, but Horizon is not installed in the app.",
            "The program would exit at each start.",
            "Run `composer require laravel/horizon`, or use workers instead.",
        )


@HORIZON.rule("horizon-environment", ERROR)
def horizon_environment(resolved: ResolvedApp) -> Iterator[Problem]:
    plan = _plan(resolved)
    if "error" in plan:
        yield Problem(
            f"Horizon cannot make a plan from config/horizon.php: {plan['error']}.",
            "It would exit at each start.",
            "Give each supervisor a connection, and a minProcesses of 1 or more.",
        )
    elif plan and not plan["supervisors"]:
        why = f"its first match, '{plan['matched']}', has no processes" if plan["matched"] else "nothing matches it"
        yield Problem(
            f"the environment is '{plan['environment']}', and in config/horizon.php "
            f"({', '.join(plan['environments']) or 'empty'}) {why}.",
            "Horizon would report that it runs, with no workers.",
            f"Add '{plan['environment']}' with a supervisor to environments, above any '*'.",
        )


@HORIZON.rule("horizon-connection", ERROR)
def horizon_connection(resolved: ResolvedApp) -> Iterator[Problem]:
    for pool, _ in _supervisors(resolved):
        if pool.driver not in (None, "redis", "rabbitmq"):
            yield Problem(
                f"connection '{pool.connection}' uses the {pool.driver} driver.",
                "Horizon works only with redis queues, and with RabbitMQ through that driver's package.",
                "Give this supervisor a redis connection, or serve that connection with workers.",
                pool.scope,
            )


@HORIZON.rule("horizon-job-timeout", ERROR)
def horizon_job_timeout(resolved: ResolvedApp) -> Iterator[Problem]:
    largest = _largest_timeout(resolved)
    found = [
        (job["name"], timeout)
        for job, timeout in (timed_jobs(resolved) if largest else [])
        if outlasts_horizon(resolved, job, timeout) and not resolved.ignores("horizon-job-timeout", job["name"])
    ]
    needed = max((timeout for _, timeout in found), default=0)
    fix = f"Give the supervisor that runs it a timeout of {needed} or more in config/horizon.php"
    if not all(pool.chain.before_retry(needed) for pool, _ in _supervisors(resolved)):
        fix += f", and its connection a retry_after of {needed + resolved.margin} or more in config/queue.php"
    for name, timeout in found:
        yield Problem(
            f"{name} has timeout {timeout} s, and the largest supervisor timeout is {largest} s.",
            "Horizon would kill the job half way when it stops or scales down.",
            f"{fix}.",
            names=(name,),
        )


@HORIZON.rule("horizon-timeout-mismatch", WARNING)
def horizon_timeout_mismatch(resolved: ResolvedApp) -> Iterator[Problem]:
    largest, declared = _largest_timeout(resolved), resolved.app["horizon"] and resolved.app["horizon"]["timeout"]
    if largest is not None and declared not in (None, largest):
        yield Problem(
            f"horizon.timeout is declared as {declared} s, but the largest in config/horizon.php is {largest} s.",
            "Horizon uses its own value, so checks made without the server would show nothing.",
            f"Declare {largest}, leave it out, or change config/horizon.php.",
        )


@HORIZON.rule("horizon-cluster", WARNING)
def horizon_cluster(resolved: ResolvedApp) -> Iterator[Problem]:
    clustered = any((pool.config or {}).get("cluster") for pool, _ in _supervisors(resolved))
    if (clustered or _plan(resolved).get("cluster")) and not _plan(resolved).get("supports_cluster"):
        yield Problem(
            "Horizon uses a Redis Cluster.",
            "This release of Horizon does not support one, and its scripts fail across slots.",
            "Use a single Redis, or upgrade Horizon.",
        )


@HORIZON.rule("horizon-tries", WARNING)
def horizon_tries(resolved: ResolvedApp) -> Iterator[Problem]:
    for pool, supervisor in _supervisors(resolved):
        if supervisor["tries"] == 0:
            yield Problem(
                "tries is 0 or left out, which means unlimited.",
                "A job that always fails would be retried for ever.",
                "Set tries for this supervisor in config/horizon.php.",
                pool.scope,
            )


@HORIZON.rule("horizon-dashboard", WARNING)
def horizon_dashboard(resolved: ResolvedApp) -> Iterator[Problem]:
    if _plan(resolved) and resolved.boot.get("environment") == "local":
        yield Problem(
            "the app's environment is 'local'.",
            "Horizon's dashboard, with each job's payload, is then open to anyone.",
            "Set APP_ENV=production in the app's .env.",
        )


@HORIZON.rule("horizon-max-memory", ERROR)
def horizon_max_memory(resolved: ResolvedApp) -> Iterator[Problem]:
    limit = resolved.app["horizon"] and resolved.app["horizon"]["max_memory"]
    for pool, _ in _supervisors(resolved):
        if limit and limit <= pool.memory:
            yield Problem(
                f"max_memory {limit} MB is not above this supervisor's memory of {pool.memory} MB.",
                "A job would be killed before its worker is ever replaced.",
                f"Raise max_memory above {pool.memory}, or lower memory in config/horizon.php.",
                pool.scope,
            )
