"""A process of the watchdog's, which is started when it is needed and replaced if it hangs."""

from __future__ import annotations

import subprocess
import sys
import time

from ..host.ticks import Ticker
from ..model import paths

RETRY = 10


class Child:
    def __init__(self, ticker: Ticker, longest_silence: float, layer: str = "watchdog", retry: float = RETRY) -> None:
        self.ticker, self.longest_silence, self.layer, self.retry = ticker, longest_silence, layer, retry
        self.stdin = subprocess.PIPE
        self.process: subprocess.Popen[bytes] | None = None
        self.started = -float(RETRY)

    def runs(self) -> bool:
        return bool(self.process and self.process.poll() is None)

    def may_start(self) -> bool:
        return not self.runs() and time.monotonic() - self.started >= self.retry

    def keep(self) -> None:
        age = time.monotonic() - self.started
        if self.process and self.runs() and min(age, self.ticker.silence()) > self.longest_silence:
            print(f"The {self.ticker} was silent for {self.ticker.silence():.0f} s, and is replaced.", flush=True)
            self.process.kill()
        elif self.may_start():
            self.start()

    def start(self) -> None:
        command = [sys.executable, "-BEs", "-m", f"{paths.PACKAGE}.{self.layer}.{self.ticker}"]
        self.process, self.started = subprocess.Popen(command, cwd=paths.LIB, stdin=self.stdin), time.monotonic()

    def finish(self) -> None:
        """Close its standard input, and wait."""
        if self.process:
            self.process.communicate()
