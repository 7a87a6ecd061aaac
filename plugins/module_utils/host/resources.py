"""The cores and the memory of this host, within a container's limits."""

from __future__ import annotations

import contextlib
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

FREE_SHARE = 10  # a tenth of the host's memory stays available


def _limits(*names: str) -> Iterator[list[str]]:
    """The words of those cgroup files that exist. At the root of the tree they are a container's limits."""
    for name in names:
        with contextlib.suppress(OSError):
            yield Path("/sys/fs/cgroup", name).read_text().split()


def cores() -> int:
    version_one = [word for words in _limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us") for word in words]
    quotas = [pair for pair in [*_limits("cpu.max"), version_one] if len(pair) == 2 and pair[0].isdigit()]
    return min([len(os.sched_getaffinity(0)), *(math.ceil(int(quota) / int(period)) for quota, period in quotas)])


def memory() -> int:
    """Megabytes."""
    limits = [int(words[0]) for words in _limits("memory.max", "memory/memory.limit_in_bytes") if words[0].isdigit()]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits]) >> 20


def available_memory() -> int:
    """Bytes that processes can take without swapping, also within a container's limit."""
    found = re.search(r"MemAvailable:\s+(\d+)", Path("/proc/meminfo").read_text())
    available = [int(found[1]) << 10] if found else []
    for limit, used, stat in zip(
        _limits("memory.max"), _limits("memory.current"), _limits("memory.stat"), strict=False
    ):
        if limit[0].isdigit():
            available.append(int(limit[0]) - int(used[0]) + int(stat[stat.index("inactive_file") + 1]))
    return min(available, default=0)


def spare_memory() -> int:
    """Bytes that more workers may take."""
    return available_memory() - (memory() << 20) // FREE_SHARE
