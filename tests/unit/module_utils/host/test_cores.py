import subprocess
import threading

from plugins.module_utils.host import cores


def test_a_boot_that_only_waits_gives_up_its_core(monkeypatch):
    monkeypatch.setattr(cores, "_free", free := threading.Semaphore(1))
    with cores.Turn() as turn, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        assert not free.acquire(blocking=False)
        waiting = threading.Thread(target=turn.wait, args=(process, 60))
        waiting.start()
        assert (free.acquire(timeout=30), waiting.is_alive()) == (True, True)
    waiting.join()
    assert not free.acquire(blocking=False)
