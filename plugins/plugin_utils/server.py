"""What the controller can ask of a server, and the request that asks it."""

from __future__ import annotations

import base64
import io
import json
import zipfile
from functools import cache

from ..module_utils.model import paths
from ..module_utils.model.enums import TextEnum
from .plan.runtime import SOURCE, server_code

BELOW = {"inspect": ("rules",), "operations": ("rules", "plan", "inspect", "change")}


class Call(TextEnum):
    """A function in module_utils."""

    SURVEY = "inspect.survey:survey"
    AUDIT = "inspect.discovery:discover"
    CHANGE = "change.detach:start_and_follow"
    CONTROL = "operations.control:begin"
    SERVING = "operations.serving:serving"
    STATUS = "operations.status:status"
    LOGS = "operations.logs:tails"
    JOBS = "operations.jobs:search"
    FIND_FAILED_JOBS = "operations.failed_jobs:find"
    CHANGE_FAILED_JOBS = "operations.failed_jobs:change"
    TEST_ALERT = "watchdog.trial:send_test"


def request_for(call: Call, *arguments: object) -> dict[str, str]:
    """The arguments of the _server module."""
    code = {"folder": paths.LIB, "package": paths.PACKAGE, "archive": _archive(call.partition(".")[0])}
    request = json.dumps({"code": code, "function": call, "arguments": arguments})
    return {"entry": (SOURCE / "host/entry.py").read_text(encoding="utf-8"), "request": request}


@cache
def _archive(layer: str) -> str:
    """A layer with those that it needs. Packed here, as Ansible would parse every file for imports, at each run."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(f"{paths.PACKAGE}/", "")
        for file in server_code("model", "host", *BELOW.get(layer, ()), layer):
            archive.writestr(file["path"].removeprefix(f"{paths.LIB}/"), file["text"])
    return base64.b64encode(buffer.getvalue()).decode()
