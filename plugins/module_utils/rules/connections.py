"""What a queue connection's settings come to, as Laravel reads them."""

from __future__ import annotations

import re
from typing import Any

from ..model.boot import Boot, Connection
from .ordering import Seconds

RETRYING = ("database", "redis", "beanstalkd")
NOTHING_TO_POP = ("sync", "null", "deferred", "background")
STOCK_RETRY_AFTER = 90
DRIVER_RETRY_AFTER = 60


def version(boot: Boot) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", boot.get("laravel", ""))[:2])


def popped(boot: Boot, name: str | None) -> tuple[str | None, Connection | None]:
    """The connection that a worker given `name` takes its jobs from."""
    name = name or boot.get("default")
    connections = boot.get("connections", {})
    config = connections.get(name or "")
    if config and config.get("first"):
        name = config["first"]
        config = connections.get(name or "")
    return name, config


def default_queues(boot: Boot, name: str | None) -> list[str]:
    """What a worker with no --queue polls. For a failover that is its own queue, not its first connection's."""
    config = boot.get("connections", {}).get(name or boot.get("default", ""))
    return (config.get("queue") or "default").split(",") if config else []


def number(value: Any) -> float | None:
    """A config value as PHP's arithmetic takes it; None if it is no number."""
    if isinstance(value, str):
        return float(value or 0) if re.fullmatch(r"(\s*[-+]?\d+(\.\d*)?\s*)?", value) else None
    return float(value) if isinstance(value, (int, float)) else None


def never_retries(boot: Boot, config: Connection) -> bool:
    """Horizon's redis connector passes a null on, where Laravel's own puts 60."""
    return config.get("driver") == "redis" and bool(boot.get("horizon")) and config.get("retry_after", 0) is None


def retry_after(boot: Boot, name: str, config: Connection) -> Seconds | None:
    if config.get("driver") not in RETRYING or never_retries(boot, config):
        return None
    if config.get("retry_after") is None:
        return Seconds(DRIVER_RETRY_AFTER, f"connection '{name}' sets none, so the driver's default")
    value = number(config["retry_after"])
    return None if value is None else Seconds(int(value), f"connection '{name}', read from the app")


def block_for(config: Connection, queues: int) -> int:
    """How long a blocking pop can delay a stop."""
    seconds = config.get("block_time")
    return seconds["first"] + seconds["further"] * (queues - 1) if seconds else 0
