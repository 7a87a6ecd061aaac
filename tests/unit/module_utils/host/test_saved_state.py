from pathlib import Path

from plugins.module_utils.host import saved_state
from plugins.module_utils.host.saved_state import Topic
from plugins.module_utils.model import paths


def test_what_is_saved_after_an_apps_removal_does_not_stay_until_it_is_back(tmp_path, monkeypatch):
    for name in ("RUN", "SAVED_STATE", "MANIFESTS"):
        (tmp_path / name).mkdir()
        monkeypatch.setattr(paths, name, str(tmp_path / name))
    saved_state.remove("shop")
    saved_state.save("shop", Topic.INCIDENTS, [], on_disk=True)
    assert list(tmp_path.rglob("shop.incidents")) == []
    Path(paths.manifest_file("shop")).touch()
    saved_state.save("shop", Topic.INCIDENTS, [], on_disk=True)
    assert saved_state.load("shop", Topic.INCIDENTS) == []
