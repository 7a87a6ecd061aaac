import os
import shutil

import pytest

from plugins.module_utils.host.php import Runtime

pytestmark = pytest.mark.skipif(os.getuid() != 0 or not shutil.which("php"), reason="It runs PHP as another user.")
OPEN = "<?php $out = fopen('php://fd/'.json_decode(base64_decode('@REQUEST@'))->descriptor, 'w');"


def ask(code):
    nobody = {"uid": 65534, "gid": 65534, "groups": [], "home": "/"}
    return Runtime([shutil.which("php")], "/", nobody, {}).ask(OPEN + code, {}, 120)


def test_an_answer_needs_no_temporary_folder(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "/nowhere")
    assert ask("""fwrite($out, '{"a": 1, "finished": true}');""") == {"a": 1}


def test_an_endless_answer_is_cut_off():
    assert ask("while (@fwrite($out, str_repeat('x', 1 << 20)));")["oversized"]
