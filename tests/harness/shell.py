"""Commands in a container. A `docker exec` costs twenty times the CPU of a short script, so each one runs many."""

import atexit
import contextlib
import json
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from harness.paths import HOST

RUNNER = (HOST / "run_scripts.py").read_text()
_idle: defaultdict[str, list[subprocess.Popen[bytes]]] = defaultdict(list)  # by container


@dataclass(frozen=True)
class Output:
    """How a command ended."""

    rc: int
    stdout: str
    stderr: str


def run(container: str, command: Sequence[str], user: str, stdin: bytes) -> Output:
    """Run a command. Threads that call at once each get a runner of their own."""
    runner = _take(container)
    try:
        with contextlib.suppress(BrokenPipeError):
            runner.stdin.write(json.dumps([command, user, stdin.decode("latin-1")]).encode() + b"\n")
            runner.stdin.flush()
        answer = runner.stdout.readline()
    except BaseException:
        runner.kill()
        raise
    if not answer.endswith(b"\n"):  # the container has stopped
        complaint = answer + runner.communicate()[1]
        return Output(runner.returncode or 1, "", complaint.decode(errors="replace"))
    _idle[container].append(runner)
    return Output(*json.loads(answer))


def close(container: str) -> None:
    """End the idle runners."""
    for runner in _idle.pop(container, []):
        runner.kill()
        runner.communicate()


def _take(container: str) -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):
        while True:
            if (runner := _idle[container].pop()).poll() is None:
                return runner
    # In a variable, the code stays out of the process list, which tests search.
    python = ["python3", "-ISc", "import os; exec(os.environ.pop('RUNNER'))"]
    command = ["docker", "exec", "--interactive", f"--env=RUNNER={RUNNER}", container, *python]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@atexit.register
def _close_all() -> None:
    for container in list(_idle):
        close(container)
