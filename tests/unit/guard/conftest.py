"""Runs PHP beside the guard, as a server gets that, in the fixture app on Debian's Laravel and SQLite."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import release
from harness.paths import HOST
from plugins.module_utils.model import paths
from plugins.plugin_utils.plan.runtime import runtime_files

AUTOLOAD = """<?php
require '/usr/share/php/Illuminate/autoload.php';
spl_autoload_register(function ($class) {
    $file = __DIR__ . '/../' . lcfirst(strtr($class, '\\\\', '/')) . '.php';
    is_file($file) && require $file;
});
"""
SCRIPT = """<?php
namespace Stoker\\Guard;
use Illuminate\\Support\\Facades\\{{DB, Event}};
require '{guard}/load.php';
require '{helpers}';
require 'vendor/autoload.php';
(require 'bootstrap/app.php')->make(\\Illuminate\\Contracts\\Console\\Kernel::class)->bootstrap();
require '{guard}/Closer.php';
echo json_encode((function () {{ {code} }})());
"""


def run_php(app, *arguments, script=""):
    env = {"PATH": os.environ["PATH"], "QUEUE_WORKERS_RECORDS": str(app / "records")}
    done = subprocess.run(
        ["php", *arguments], input=script, cwd=app, env=env, capture_output=True, text=True, timeout=120, check=False
    )
    assert not done.returncode, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def guard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    for file in runtime_files():
        if (path := Path(file["path"])).parent == Path(paths.GUARD):
            (folder / path.name).write_text(file["text"])
    return folder


@pytest.fixture(scope="session")
def migrated_app(tmp_path_factory):
    app = tmp_path_factory.mktemp("app")
    for layer in ("app", "once-app"):
        shutil.copytree(HOST / layer, app, dirs_exist_ok=True)
    for name in ("vendor", "storage", "records"):
        (app / name).mkdir()
    shutil.copy(HOST / "image/composer.json", app)
    (app / "vendor/autoload.php").write_text(AUTOLOAD)
    (app / ".env").write_text(release.dotenv("shop", {}, horizon=False))
    for name in ("database.sqlite", "ledger.jsonl"):
        (app / "storage" / name).touch()
    run_php(app, "artisan", "migrate", "--force")
    return app


@pytest.fixture
def php(guard, migrated_app, tmp_path):
    """What a function's body returns. It is in the guard's namespace, and has helpers.php."""
    app = shutil.copytree(migrated_app, tmp_path / "app")
    helpers = Path(__file__).with_name("helpers.php")
    return lambda code: json.loads(run_php(app, script=SCRIPT.format(guard=guard, helpers=helpers, code=code)))
