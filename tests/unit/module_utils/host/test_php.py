import json
import os
import shutil
import subprocess

import pytest

from harness.paths import ROOT
from plugins.module_utils.host.php import Runtime
from plugins.module_utils.model import paths
from plugins.module_utils.model.errors import StokerError

as_root = pytest.mark.skipif(os.getuid() != 0, reason="It runs PHP as another user.")
OPEN = "<?php $out = fopen('php://fd/'.json_decode(base64_decode('@REQUEST@'))->descriptor, 'w');"
ASK = """
import json, sys, tempfile
from plugins.module_utils.host.php import Runtime
tempfile.tempdir, nobody = "/nowhere", {"uid": 65534, "gid": 65534, "groups": [], "home": "/"}
print(json.dumps(Runtime([sys.argv[1]], "/", nobody, {}).ask(sys.argv[2], {}, 120)))
"""


def ask(code):
    """On the system's Python, as on a server. Other builds may lack memfd_create."""
    return json.loads(subprocess.check_output([paths.PYTHON, "-Bc", ASK, shutil.which("php"), OPEN + code], cwd=ROOT))


@as_root
def test_an_answer_needs_no_temporary_folder():
    assert ask("""fwrite($out, '{"a": 1, "finished": true}');""") == {"a": 1}


@as_root
def test_an_endless_answer_is_cut_off():
    assert ask("while (@fwrite($out, str_repeat('x', 1 << 20)));")["oversized"]


def test_app_code_is_never_run_as_root(tmp_path):
    root = {"uid": 0, "gid": 0, "groups": [], "home": "/root"}
    with pytest.raises(StokerError, match="never run as root"):
        Runtime(["touch"], str(tmp_path), root, {}).run([f"{tmp_path}/ran"], 60)
    assert not (tmp_path / "ran").exists()
