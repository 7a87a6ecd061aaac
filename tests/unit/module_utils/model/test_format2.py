"""The files in format-2 are as a server got them. Every later release must recognise them."""

from pathlib import Path

import pytest

from plugins.module_utils.model import paths
from plugins.module_utils.model.app import App, Worker
from plugins.module_utils.model.manifest import Manifest, read_manifest, without_secrets
from plugins.module_utils.model.ownership import ownership, shown
from plugins.module_utils.model.program import ProgramSpec

FROZEN = Path(__file__).with_name("format-2")
PATHS = [
    paths.program_file("shop-worker"),
    paths.program_file("shop-clock"),
    paths.php_ini_file("shop-worker"),
    paths.cron_file("shop"),
    paths.script_file("shop"),
    paths.manifest_file("shop"),
]


def text(path):
    return (FROZEN / Path(path).name).read_text()


@pytest.mark.parametrize("path", PATHS)
def test_each_file_is_ours_and_shows_no_secret(path):
    assert ownership(path, text(path)) == (True, "shop")
    assert "s3cret" not in shown(path, text(path))


def test_the_manifest_has_every_key_that_is_read():
    manifest = read_manifest(text(paths.manifest_file("shop")), text)
    app, spec = manifest["app"], manifest["programs"]["shop-worker"]
    for part, kind in ((manifest, Manifest), (spec, ProgramSpec), (app, App), (app["workers"][0], Worker)):
        assert part.keys() == kind.__annotations__.keys()
    assert [(each["kind"], each["state"], each["max_processes"]) for each in manifest["programs"].values()] == [
        ("daemon", "off", 1),
        ("worker", "running", 3),
    ]
    assert "s3cret" not in str(without_secrets({**manifest, "proxy": "http://me:s3cret@proxy"}))
