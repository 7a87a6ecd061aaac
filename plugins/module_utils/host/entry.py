"""Where a request arrives. It is one JSON text, so Ansible masks it whole and leaves the answer alone.

This file runs on any Python that Ansible does. The rest comes with the request, and needs 3.10.
"""

import base64
import contextlib
import importlib
import io
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

SYSTEM_PYTHON = "/usr/bin/python3"
OLDEST_PYTHON = (3, 10)
TOO_OLD = (
    "Refused: 1 error (system-unsupported). Nothing was changed.\n"
    "error: this host: its system Python is {}.{}, and the collection needs 3.10 or later.\n"
    "  Neither a change nor the watchdog could run, whichever other Python is installed.\n"
    "  Use Ubuntu 22.04, Debian 12 or a later release.  [system-unsupported]"
)
RELAY = """
import importlib, json, sys
sys.path.insert(0, sys.argv[1])
print(json.dumps(importlib.import_module(sys.argv[2]).answer(sys.stdin.read())))
"""


def serve() -> None:
    spec = {"request": {"type": "str", "required": True, "no_log": True}}
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)  # the actions then ask for no change
    if os.geteuid() != 0:
        module.fail_json(msg="stoker.laravel needs root on the server. Set become: true on the play or the role.")
    # Supervisor's package is made for the system's Python, which is also the one that runs the watchdog.
    on_debian = os.path.exists("/etc/debian_version") and os.path.exists(SYSTEM_PYTHON)
    named = on_debian and re.search(r"python(3)\.(\d+)$", os.path.realpath(SYSTEM_PYTHON))
    version = tuple(map(int, named.groups())) if named else sys.version_info[:2]
    if version < OLDEST_PYTHON:
        module.fail_json(msg=TOO_OLD.format(*version))
    elsewhere = on_debian and not os.path.samefile(sys.executable, SYSTEM_PYTHON)
    result = (_relayed if elsewhere else answer)(module.params["request"])
    if "answer" not in result:
        module.fail_json(**result)
    module.exit_json(changed=False, **result)


def answer(text: str) -> "dict[str, str]":
    request = json.loads(text)
    code = request["code"]
    sys.dont_write_bytecode = True  # only a change writes to the server
    sys.path.insert(0, _importable(base64.b64decode(code["archive"]), code["folder"]))
    module, function = request["function"].split(":")
    errors = importlib.import_module(f"{code['package']}.model.errors")
    try:
        result = getattr(importlib.import_module(f"{code['package']}.{module}"), function)(*request["arguments"])
    except errors.StokerError as error:
        return {"msg": str(error)}
    return {"answer": json.dumps(result)}


def _importable(archive: bytes, folder: str) -> str:
    """Where to import the request's code from. If the same is installed for the watchdog, that is compiled already."""
    with contextlib.suppress(OSError), zipfile.ZipFile(io.BytesIO(archive)) as packed:
        names = [name for name in packed.namelist() if not name.endswith("/")]
        if all(_is_installed(Path(folder, name), packed.read(name)) for name in names):
            return folder
    descriptor = os.memfd_create("queue-workers")
    os.write(descriptor, archive)
    return f"/proc/self/fd/{descriptor}"


def _is_installed(path: Path, source: bytes) -> bool:
    found = path.lstat()
    return found.st_uid == 0 and not found.st_mode & 0o022 and path.read_bytes() == source


def _relayed(request: str) -> "dict[str, str]":
    """Have the system's Python answer. Ansible's own respawn_module hangs on a request of over 64 KB."""
    payload = Path(__file__).parents[__name__.count(".")]
    command = [SYSTEM_PYTHON, "-Ic", RELAY, str(payload), __name__]
    done = subprocess.run(command, input=request, capture_output=True, text=True, check=False)
    return {"msg": f"{SYSTEM_PYTHON} failed:\n{done.stderr[-2000:]}"} if done.returncode else json.loads(done.stdout)
