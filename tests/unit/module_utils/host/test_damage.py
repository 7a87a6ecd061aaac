"""A damaged manifest or saved state, and a program's file that was edited."""

import json
from pathlib import Path

import pytest

from plugins.module_utils.host import edits, files, incidents, saved_state
from plugins.module_utils.model import paths
from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.model.manifest import manifest_json, sound_manifest
from plugins.module_utils.operations.installed import choose
from plugins.plugin_utils.plan.provisioning import manifest_of, resolve_apps
from plugins.plugin_utils.variables.settings import read_settings

FROZEN = Path(__file__).parents[1] / "model"
GOOD = (FROZEN / "format-2/shop.json").read_text()


def changed(**keys):
    return json.dumps(json.loads(GOOD) | keys)


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    for name in ("MANIFESTS", "SAVED_STATE", "RUN", "PROGRAMS"):
        (tmp_path / name).mkdir()
        monkeypatch.setattr(paths, name, str(tmp_path / name))
    Path(paths.manifest_file("shop")).write_text(GOOD)


@pytest.mark.parametrize(
    "text",
    ["", "{", "[]", "null", "[" * 9999, changed(programs={}), changed(time_limit="9"), GOOD.replace('"umask"', '"x"')],
    ids=range(8),
)
def test_a_damaged_manifest_gives_way_to_the_last_good_one(text):
    good = files.manifests()
    files.keep_manifest("shop")
    for app in ("shop", "blog"):
        Path(paths.manifest_file(app)).write_text(text)
        files.keep_manifest(app)
    assert (list(good), files.manifests(), files.has_damaged_manifest("shop")) == (["shop"], good, True)


def test_an_app_with_no_good_manifest_stops_only_a_run_that_names_it():
    Path(paths.manifest_file("blog")).write_text(GOOD)  # another app's
    assert choose({"apps": ["blog", "shop"]}, files.manifests()) == {"shop": None}
    with pytest.raises(StokerError, match="is damaged"):
        choose({"apps": ["blog", "shop"], "only": ["blog-worker"]}, files.manifests())


def test_a_manifest_of_format_1_is_sound():
    assert sound_manifest("shop", (FROZEN / "format-1/shop.json").read_text(), lambda _: None)


def test_what_site_writes_is_sound():
    controls = {"nice": 5, "umask": "027", "php_ini": {"memory_limit": -1, "opcache.enable_cli": True}}
    own = {**controls, "max_memory": 512, "environment": {"N": 1, "B": True}, "supervisor_options": {"priority": 5}}
    workers = [{"queue": "a,b", "backoff": 1, "rest": 1, "max_processes": "auto", **own}]
    app = {"name": "shop", "path": "/srv/shop", "horizon": True, "workers": workers, **controls}
    settings = read_settings({"queue_workers_apps": [app | {"daemons": [{"name": "d", "command": "x y", **own}]}]})
    [resolved] = resolve_apps(settings.apps, None, settings)
    assert sound_manifest("shop", manifest_json(manifest_of(resolved, {}, settings))["text"], lambda _: None)


@pytest.mark.parametrize("text", ["", "{", "{}", "[1]", '[{"time": "now"}]'])
def test_damaged_state_is_named_and_passed_over(text):
    (file := Path(paths.RUN, "shop.incidents")).write_text(text)
    assert (incidents.read("shop"), saved_state.damaged("shop"), saved_state.damaged("blog")) == ([], [str(file)], [])


def test_a_hand_edit_is_named_also_after_a_restart_has_rewritten_the_file():
    file = Path(paths.program_file("shop-worker"))
    file.write_text("[program:shop-worker]\nnumprocs=1\nstopwaitsecs=9\n")
    edits.note_written("shop", ["shop-worker"])
    assert edits.of("shop") == {}
    file.write_text("[program:shop-worker]\nnumprocs = 4\nstopwaitsecs=20\nuser=root\n")
    edits.note_updated("shop", [str(file)], ["stopwaitsecs"])
    assert edits.of("shop") == {str(file): ["numprocs", "user"]}
