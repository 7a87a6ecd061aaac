"""Polling."""

import time
from collections.abc import Callable


def wait_for[T](condition: Callable[[], T | None], timeout: float = 60, what: str = "", pause: float = 0.25) -> T:
    """Call `condition` until it gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout:g} s for {what or condition}; it last gave {value!r}.")
        time.sleep(pause)
    return value
