"""The files that all apps share."""

import subprocess
import sys

import pytest

from plugins.module_utils.model import paths
from plugins.module_utils.model.ownership import ownership
from plugins.plugin_utils.plan import runtime

# The marker has to follow the opening tag at once.
PHPCS = "phpcs --standard=PSR12 --exclude=PSR12.Files.FileHeader,Generic.Files.LineLength"


def test_each_is_known_as_ours():
    for file in runtime.runtime_files():
        assert ownership(file["path"], file["text"]) == (True, None), file["path"]


@pytest.mark.parametrize(
    "module",
    [
        *("watchdog.main", "watchdog.monitor", "scheduler.main", "change.shutdown", "host.prepare"),
        *("operations.control", "command.listener"),
    ],
)
def test_the_shipped_code_runs_without_ansible(tmp_path, module):
    for file in runtime.runtime_files():
        path = tmp_path / file["path"].lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file["text"])
    command = [sys.executable, "-S", "-E", "-c", f"import {paths.PACKAGE}.{module}"]
    assert subprocess.run(command, cwd=tmp_path / paths.LIB.lstrip("/"), check=False).returncode == 0


@pytest.mark.parametrize(
    ("path", "linter"),
    [
        (paths.LAUNCHER, "shellcheck"),
        (paths.COMPLETION, "shellcheck"),
        (f"{paths.GUARD}/Facts.php", PHPCS),
        (f"{paths.GUARD}/State.php", PHPCS),
    ],
)
def test_what_is_rendered_passes_its_linter(path, linter):
    [text] = [file["text"] for file in runtime.runtime_files() if file["path"] == path]
    done = subprocess.run([*linter.split(), "-"], input=text, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout


def test_no_two_names_differ_only_in_case_as_a_controller_on_macos_would_have_one():
    names = [file["path"].lower() for file in runtime.runtime_files()]
    assert len(set(names)) == len(names)
