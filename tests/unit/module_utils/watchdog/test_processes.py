"""Root signals no process that an app's files have only pointed at."""

import os
import subprocess
from dataclasses import replace

import pytest

from plugins.module_utils.host.procs import read_process
from plugins.module_utils.host.records import RecordFolder
from plugins.module_utils.model.lifecycle import Request
from plugins.module_utils.watchdog import processes
from plugins.module_utils.watchdog.processes import Launchers, signal_all


@pytest.fixture
def sent(monkeypatch):
    found = []
    monkeypatch.setattr(processes, "send", lambda pid, _: found.append(pid))
    return found


def test_only_a_live_process_of_the_apps_user_is_signalled(sent):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=None if os.getuid() else "nobody") as child:
        proc = read_process(child.pid)
        signal_all([proc], proc.uid() + 1, 9)
        signal_all([replace(proc, started=0)], proc.uid(), 9)  # an earlier process with this id
        signal_all([read_process(1)], 0, 9)
        assert sent == []
        signal_all([proc], proc.uid(), 9)
    assert sent == [child.pid]


def test_a_request_goes_to_nothing_but_a_launcher(sent):
    Launchers(RecordFolder("shop"), lambda: "nobody", "shop").ask(os.getpid(), Request.STOP)
    assert sent == []
