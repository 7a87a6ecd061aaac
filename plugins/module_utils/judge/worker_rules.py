"""Rules about one set of workers and the connection that it polls."""

from __future__ import annotations

from collections.abc import Iterator

from . import connections
from .findings import ERROR, UNKNOWN, WARNING, Problem, RuleSet, suggest
from .programs import Lane

WORKERS = RuleSet[Lane]()


@WORKERS.rule("retry-after-assumed", UNKNOWN)
def retry_after_assumed(lane: Lane) -> Iterator[Problem]:
    if lane.assumed:
        yield Problem(
            f"retry_after was not read from the app, so the stock {connections.STOCK_RETRY_AFTER} s is assumed.",
            "The ordering holds only if the app really has that value.",
            "Declare retry_after, or validate against the deployed app.",
        )


@WORKERS.rule("retry-after-mismatch", ERROR)
def retry_after_mismatch(lane: Lane) -> Iterator[Problem]:
    read = connections.retry_after(lane.boot, lane.connection or "", lane.config or {})
    if read and lane.declared_retry_after not in (None, read.value):
        yield Problem(
            f"retry_after is declared as {lane.declared_retry_after} s, but is {read}.",
            "Workers use the app's value, so checks made without the server would prove nothing.",
            f"Declare {read.value}, leave it out, or change config/queue.php.",
        )


@WORKERS.rule("retry-after-undeclared", ERROR)
def retry_after_undeclared(lane: Lane) -> Iterator[Problem]:
    known = (None, *connections.RETRYING, *connections.NOTHING_TO_POP)
    if lane.driver not in known and lane.declared_retry_after is None:
        what = "the queue's visibility timeout" if lane.driver == "sqs" else "the time after which it redelivers a job"
        yield Problem(
            f"connection '{lane.connection}' uses the {lane.driver} driver, whose retry_after cannot be read.",
            "A job that outlasts the real value runs twice.",
            f"Declare retry_after on this worker: {what}, in seconds.",
        )


@WORKERS.rule("retry-after-type", ERROR)
def retry_after_type(lane: Lane) -> Iterator[Problem]:
    value = (lane.config or {}).get("retry_after")
    unusable = connections.number(value) is None or (lane.config or {}).get("pop_throws")
    if lane.driver in connections.RETRYING and value is not None and unusable:
        yield Problem(
            f"retry_after of connection '{lane.connection}' is {value!r}, which is not an integer.",
            "Each attempt to take a job would throw, while the worker looks healthy.",
            "Write a number in config/queue.php; for a value from .env, (int) env(...).",
        )


@WORKERS.rule("retry-after-never", ERROR)
def retry_after_never(lane: Lane) -> Iterator[Problem]:
    if lane.config and connections.never_retries(lane.boot, lane.config):
        yield Problem(
            f"retry_after of connection '{lane.connection}' is null, which with Horizon installed means never.",
            "A job whose worker dies or times out would stay reserved for good.",
            f"Set it to {lane.chain.timeout.value + lane.chain.margin} or more in config/queue.php.",
        )


@WORKERS.rule("connection-unknown", ERROR)
def connection_unknown(lane: Lane) -> Iterator[Problem]:
    known = lane.boot.get("connections")
    if known is not None and lane.config is None:
        names = [name for name in known if name != "null"]
        yield Problem(
            f"the app has no queue connection '{lane.connection}'.",
            "The worker would exit at each start.",
            f"{suggest(lane.connection or '', names)}config/queue.php has: {', '.join(names)}.",
        )


@WORKERS.rule("connection-nothing-to-pop", ERROR)
def nothing_to_pop(lane: Lane) -> Iterator[Problem]:
    if lane.driver in connections.NOTHING_TO_POP:
        yield Problem(
            f"connection '{lane.connection}' uses the {lane.driver} driver, which stores no jobs.",
            "The worker would run and never get a job.",
            "Set QUEUE_CONNECTION in the app's .env, or this worker's connection, to database, redis or another store.",
        )


@WORKERS.rule("block-for-zero", ERROR)
def block_for_zero(lane: Lane) -> Iterator[Problem]:
    if lane.driver == "redis" and connections.number((lane.config or {}).get("block_for")) == 0:
        yield Problem(
            f"connection '{lane.connection}' has block_for 0, which blocks for ever.",
            "An idle worker would ignore a stop, then be killed, perhaps just after it took a job.",
            "Set block_for to null or a few seconds in config/queue.php.",
        )


@WORKERS.rule("sleep-timeout", ERROR)
def sleep_eats_timeout(lane: Lane) -> Iterator[Problem]:
    if 0 < lane.chain.timeout.value <= lane.sleep:
        yield Problem(
            f"sleep {lane.sleep:g} s is not below timeout {lane.chain.timeout.value} s.",
            "The timeout also runs while a worker sleeps, so an idle worker would kill itself.",
            f"Set sleep below {lane.chain.timeout.value}, or raise timeout.",
        )


@WORKERS.rule("rest-timeout", ERROR)
def rest_eats_timeout(lane: Lane) -> Iterator[Problem]:
    job = lane.chain.longest_job or 0
    if job < lane.chain.timeout.value <= job + lane.rest:
        yield Problem(
            f"rest {lane.rest:g} s{f' after a job of {job} s' if job else ''} "
            f"reaches timeout {lane.chain.timeout.value} s.",
            "The rest counts against the job's timeout, so the worker would kill itself and may fail a finished job.",
            f"Set rest below {lane.chain.timeout.value - job}, or raise timeout.",
        )


@WORKERS.rule("option-unsupported", ERROR)
def option_unsupported(lane: Lane) -> Iterator[Problem]:
    for option in lane.options:
        if option not in lane.boot.get("options", lane.options):
            yield Problem(
                f"queue:work has no --{option} in Laravel {lane.boot.get('laravel')}.",
                "The worker would exit at each start.",
                f"Leave out {option.replace('-', '_')}, or upgrade Laravel.",
            )


@WORKERS.rule("memory-limit", WARNING)
def memory_above_limit(lane: Lane) -> Iterator[Problem]:
    limit = lane.boot.get("memory_limit")
    if limit and lane.memory > limit:
        yield Problem(
            f"memory {lane.memory} MB is above PHP's memory_limit of {limit} MB.",
            "PHP would end the worker in the middle of a job, before it can leave between two.",
            f"Set memory below {limit}, or raise memory_limit in the CLI's php.ini.",
        )
