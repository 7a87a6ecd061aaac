import subprocess
import time

import pytest

from plugins.module_utils.host.ticks import Ticker
from plugins.module_utils.watchdog.child import Child


@pytest.mark.parametrize(("age", "silence", "status"), [(999, 999, -9), (999, 5, 0), (5, 999, 0)])
def test_only_one_that_has_had_its_time_and_is_silent_is_killed(monkeypatch, age, silence, status):
    monkeypatch.setattr(Ticker, "silence", lambda _: silence)
    child = Child(Ticker.MONITOR, 90)
    child.process, child.started = subprocess.Popen(["cat"], stdin=subprocess.PIPE), time.monotonic() - age
    child.keep()
    child.finish()
    assert child.process.returncode == status
