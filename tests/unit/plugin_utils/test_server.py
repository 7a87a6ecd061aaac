"""The code that travels with a request."""

import base64
import json
import subprocess
import sys

import pytest

from plugins.plugin_utils.server import Call, request_for


@pytest.mark.parametrize("call", Call)
def test_a_request_carries_all_that_its_function_imports(call, tmp_path):
    code = json.loads(request_for(call)["request"])["code"]
    (archive := tmp_path / "code.zip").write_bytes(base64.b64decode(code["archive"]))
    module, function = call.split(":")
    script = f"import sys; sys.path.insert(0, '{archive}'); from {code['package']}.{module} import {function}"
    done = subprocess.run([sys.executable, "-Ic", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
