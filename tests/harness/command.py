"""`queue-workers` on a test server, as one account types it."""

import json
import secrets
from dataclasses import dataclass
from typing import Any

from harness.server import Server
from harness.shell import Output
from harness.waiting import wait_for


@dataclass(frozen=True)
class Command:
    server: Server
    user: str = "root"

    def __call__(self, line: str, rc: int | None = 0) -> Output:
        """With `rc` None, any exit status will do."""
        done = self.server.sh(f"queue-workers {line}", user=self.user, check=False)
        assert rc in (None, done.rc), f"`{line}` as {self.user} exited {done.rc}:\n{done.stdout}{done.stderr}"
        return done

    def json(self, line: str, rc: int | None = 0) -> Any:
        return json.loads(self(f"{line} --json", rc).stdout)

    def start(self, line: str) -> Started:
        file = f"/tmp/command-{secrets.token_hex(4)}"
        script = f"queue-workers {line} >>{file} 2>&1 & echo $! >{file}.pid; wait $!; echo $? >{file}.rc"
        self.server.sh(f"touch {file}; ({script}) </dev/null >/dev/null 2>&1 &", user=self.user, check=False)
        return Started(self.server, file)


@dataclass(frozen=True)
class Started:
    server: Server
    file: str

    @property
    def output(self) -> str:
        return self.server.read(self.file)

    @property
    def rc(self) -> int | None:
        text = self.server.sh(f"cat {self.file}.rc", check=False).stdout
        return int(text) if text else None

    def wait_for(self, text: str) -> None:
        wait_for(lambda: text in self.output, 120, f"'{text}' in {self.file}")

    def wait(self) -> int | None:
        wait_for(lambda: self.rc is not None, 180, "the command's end")
        return self.rc

    def kill(self) -> None:
        self.server.sh(f"kill $(cat {self.file}.pid)")
