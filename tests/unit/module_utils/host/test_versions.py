"""Which writes make a new version of an app."""

import os
import time

import pytest

from plugins.module_utils.host import versions


def write(release, name, text="<?php"):
    (file := release / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


@pytest.fixture
def release(tmp_path):
    for name in ("artisan", "app/Job.php", "bootstrap/cache/config.php"):
        write(tmp_path / "1", name)
    (tmp_path / "1/.env").symlink_to(write(tmp_path, "shared/.env"))
    (tmp_path / "1/uploads").symlink_to(tmp_path / "shared")
    return tmp_path / "1"


def digest(release):
    return versions.read(str(release))["digest"]


CODE = ["app/Job.php", "Modules/A/New.php", "artisan", "bootstrap/cache/config.php", "vendor/composer/installed.json"]
DATA = ["storage/framework/views/a.php", "database/database.sqlite", "bootstrap/cache/services.php", "uploads/a.php"]


@pytest.mark.parametrize("name", [*CODE, ".env", *DATA, ".git/a.php", "app/notes.txt"])
def test_code_and_config_count_and_what_an_app_writes_as_it_runs_does_not(release, name):
    before = digest(release)
    write(release, name, "<?php // longer")
    assert (digest(release) != before) == (name in (*CODE, ".env"))


@pytest.mark.parametrize("name", ["app/Job.php", "bootstrap/cache/config.php"])
def test_a_removal_counts_and_has_a_date(release, name):
    before = versions.read(str(release))
    time.sleep(0.05)
    (release / name).unlink()
    after = versions.read(str(release))
    assert (after["digest"] != before["digest"], after["changed"] > before["changed"]) == (True, True)


def test_a_chmod_is_no_change_and_a_future_date_is_not_believed(release):
    before = digest(release)
    (release / "app/Job.php").chmod(0o600)
    assert digest(release) == before
    os.utime(release / "app/Job.php", (2**32, 2**32))
    assert versions.read(str(release))["changed"] <= time.time()


@pytest.mark.parametrize(("name", "counts"), [("vendor/a/B.php", True), ("app/.B.php.x1Y2", True), (DATA[0], False)])
def test_an_install_or_an_upload_is_a_write(release, name, counts):
    before = versions.last_write(str(release))
    time.sleep(0.05)
    write(release, name)
    assert (versions.last_write(str(release)) > before) == counts
