"""The files in format-1 are as the first release wrote them. Every later release must recognise them."""

from pathlib import Path

import pytest

from plugins.module_utils import layout
from plugins.module_utils.judge.programs import resolve
from plugins.module_utils.judge.verdict import judge_app
from plugins.module_utils.model import App, Horizon, StokerError, Worker
from plugins.module_utils.server import files
from plugins.module_utils.server.rollout import Goal

OLD = Path(__file__).with_name("format-1")
PATHS = [
    layout.program_file("shop-worker"),
    layout.program_file("shop-horizon"),
    layout.cron_file("shop"),
    layout.script_file("shop"),
    layout.manifest_file("shop"),
]


def text(path):
    return (OLD / Path(path).name).read_text()


@pytest.mark.parametrize("path", PATHS)
def test_each_file_is_ours_and_shows_no_secret(path):
    assert layout.ownership(path, text(path)) == (True, "shop")
    assert "s3cret" not in layout.shown(path, text(path))


def test_a_copy_under_another_name_is_not_ours():
    assert layout.ownership(layout.program_file("mine"), text(PATHS[0])) == (False, None)


def test_programs_keep_their_state():
    assert [layout.option(text(path), "autostart") for path in PATHS[:2]] == [layout.HELD, layout.WAITS]
    goals = [Goal("shop", text(path)) for path in PATHS[:2]]
    assert [(goal.processes, goal.horizon) for goal in goals] == [(2, False), (1, True)]


def test_the_manifest_has_every_key_that_is_read(monkeypatch):
    monkeypatch.setattr(layout, "MANIFESTS", str(OLD))
    manifest = files.manifest("shop")
    app = manifest["app"]
    for part, kind in ((app, App), (app["workers"][0], Worker), (app["horizon"], Horizon)):
        assert part.keys() == kind.__annotations__.keys()
    assert {finding.id for finding in judge_app(resolve(app, None, manifest["margin"]))} == {"retry-after-assumed"}


def test_a_newer_format_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(layout, "MANIFESTS", str(tmp_path))
    (tmp_path / "shop.json").write_text('{"format": 99}')
    with pytest.raises(StokerError, match="Upgrade the collection"):
        files.manifest("shop")
