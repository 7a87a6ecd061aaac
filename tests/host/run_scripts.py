"""Runs inside a test server, for tests/harness/shell.py: one JSON request a line, and one JSON answer a line."""

import json
import os
import pwd
import subprocess
import sys


def run(command: list[str], user: str, stdin: str) -> tuple[int, str, str]:
    """As `docker exec --user` would. The streams are in memory, so a full disk or a child that stays does no harm."""
    try:
        account = pwd.getpwnam(user)
    except KeyError:
        return 126, "", f"There is no user {user}."
    with memory_file() as given, memory_file() as out, memory_file() as err:
        given.write(stdin.encode("latin-1"))
        given.seek(0)
        rc = subprocess.call(
            command,
            stdin=given,
            stdout=out,
            stderr=err,
            env=os.environ | {"HOME": account.pw_dir},
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=os.getgrouplist(user, account.pw_gid),
            start_new_session=True,
        )
        out.seek(0)
        err.seek(0)
        return rc if rc >= 0 else 128 - rc, out.read().decode(errors="replace"), err.read().decode(errors="replace")


def memory_file():
    return open(os.memfd_create("stream"), "a+b")


for line in sys.stdin:
    print(json.dumps(run(*json.loads(line))), flush=True)
