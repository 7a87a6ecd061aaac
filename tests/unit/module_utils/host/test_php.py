import pytest

from plugins.module_utils.host.php import Runtime
from plugins.module_utils.model.errors import StokerError


def test_app_code_is_never_run_as_root(tmp_path):
    root = {"uid": 0, "gid": 0, "groups": [], "home": "/root"}
    with pytest.raises(StokerError, match="never run as root"):
        Runtime(["touch"], str(tmp_path), root, {}).run([f"{tmp_path}/ran"], 60)
    assert not (tmp_path / "ran").exists()
