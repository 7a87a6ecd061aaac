"""An install that has broken off."""

import json
import os

import pytest

from plugins.module_utils.inspect.unfinished import missing_packages

A, B, NEWER_B = ({"name": name, "version": version} for name, version in (("a", "1"), ("b", "1"), ("b", "2")))


@pytest.mark.parametrize(
    ("installed", "expected"),
    [({"packages": [A, NEWER_B]}, 0), ([A, NEWER_B], 0), ({"packages": [A, B]}, 1), ([], 2), ({"packages": 7}, 0)],
)
def test_each_locked_package_must_be_installed_in_its_version(tmp_path, installed, expected):
    (tmp_path / "composer.lock").write_text(json.dumps({"packages": [A, NEWER_B], "packages-dev": [B]}))
    (tmp_path / "vendor/composer").mkdir(parents=True)
    (tmp_path / "vendor/composer/installed.json").write_text(json.dumps(installed))
    assert missing_packages(str(tmp_path)) == expected


def test_a_pipe_in_place_of_the_lock_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "composer.lock")
    assert missing_packages(str(tmp_path)) == 0
