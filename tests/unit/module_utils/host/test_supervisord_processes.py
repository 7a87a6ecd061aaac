"""The main file, from supervisord's command line."""

import pytest

from plugins.module_utils.host.supervisord_processes import main_file


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("/usr/bin/python3 /usr/bin/supervisord -n -c TMP/own.conf", "own.conf"),
        ("python3 -u -m supervisor.supervisord --configuration=own.conf", "own.conf"),
        ("supervisord -l log -nc ./etc/../own.conf", "own.conf"),
        ("supervisord --config own.conf", "own.conf"),
        ("/opt/none/bin/supervisord -n", "supervisord.conf"),
        ("python3 TMP/bin/supervisord", "etc/supervisord.conf"),
        ("supervisord -c gone.conf", None),
    ],
)
def test_the_main_file(tmp_path, line, expected):
    (tmp_path / "etc").mkdir()
    for name in ("own.conf", "supervisord.conf", "etc/supervisord.conf"):
        (tmp_path / name).touch()
    found = main_file(line.replace("TMP", str(tmp_path)).split(), [str(tmp_path)])
    assert found == (expected and str(tmp_path / expected))
