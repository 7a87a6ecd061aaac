#!/usr/bin/python
"""Hand a request to the system's Python. This file runs on any Python that Ansible does.

It is a JSONARGS module: packing and loading AnsibleModule would cost each call more than the call's own work. So it
also logs no argument and returns none, and a request may hold secrets.
"""

DOCUMENTATION = """
module: _server
short_description: "Internal: read or change a server"
extends_documentation_fragment: [stoker.laravel._internal]
options:
  entry:
    description: The source of the function that answers.
    type: str
  request:
    description: JSON in a private format.
    type: str
"""

import sys

if "" in sys.path:  # root imports nothing from the login's folder
    sys.path.remove("")

import json
import os
import re
import subprocess
import types

ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""
SYSTEM_PYTHON = "/usr/bin/python3"
OLDEST_PYTHON = (3, 10)
TOO_OLD = (
    "Refused: 1 error (system-unsupported). Nothing was changed.\n"
    "error: this host: its system Python is {}.{}, and the collection needs 3.10 or later.\n"
    "  Neither a change nor the watchdog could run, whichever other Python is installed.\n"
    "  Use Ubuntu 22.04, Debian 12 or a later release.  [system-unsupported]"
)


def serve(entry: str, request: str) -> object:
    if os.geteuid() != 0:
        return {"msg": "stoker.laravel needs root on the server. Set become: true on the play or the role."}
    # Supervisor's package is made for the system's Python, which is also the one that runs the watchdog.
    on_debian = os.path.exists("/etc/debian_version") and os.path.exists(SYSTEM_PYTHON)
    named = on_debian and re.search(r"python(3)\.(\d+)$", os.path.realpath(SYSTEM_PYTHON))
    version = tuple(map(int, named.groups())) if named else sys.version_info[:2]
    if version < OLDEST_PYTHON:
        return {"msg": TOO_OLD.format(*version)}
    if on_debian and not os.path.samefile(sys.executable, SYSTEM_PYTHON):
        done = subprocess.run([SYSTEM_PYTHON, "-Ic", entry], input=request, capture_output=True, text=True, check=False)
        return (
            {"msg": f"{SYSTEM_PYTHON} failed:\n{done.stderr[-2000:]}"} if done.returncode else json.loads(done.stdout)
        )
    module = types.ModuleType("entry")
    exec(entry, vars(module))
    return module.answer(request)


if __name__ == "__main__":
    given = json.loads(ARGUMENTS)
    print(json.dumps(serve(given["entry"], given["request"])))
