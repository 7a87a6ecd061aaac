"""The roles' templates, filled in."""

from __future__ import annotations

import os
import re
import shlex
from functools import cache
from typing import Any

import jinja2

from ...module_utils.model import lifecycle, paths, quoting, record
from ...module_utils.model.app import App, php_ini_of, programs_by_name
from ...module_utils.model.file import File
from ...module_utils.model.launcher import EXIT_ON_REQUEST
from ...module_utils.model.ownership import marker
from ...module_utils.model.program import Runner
from ...module_utils.model.program_conf import STARTSECS
from ...module_utils.rules.resolve import ResolvedApp
from ...module_utils.rules.schedule import cron_tasks
from ..variables.options import ROOT

PYTHON = f"{paths.PYTHON} -BEs -m"


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(sorted(ROOT.glob("roles/*/templates")))
    templates = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True, auto_reload=False
    )
    templates.filters.update(cron_word=quoting.cron_word, shell_word=shlex.quote)
    templates.globals.update(
        paths=paths,
        python=PYTHON,
        startsecs=STARTSECS,
        exit_on_request=EXIT_ON_REQUEST,
        signals={request: number.name.removeprefix("SIG") for request, number in lifecycle.SIGNALS.items()},
        lifecycle=lifecycle,
        record=record,
    )
    return templates


def rendered(
    template: str, target: str, mode: int = 0o644, app: App | None = None, owner: str = "root", **values: Any
) -> File:
    comment = marker(target, app["name"] if app else None)
    text = _templates().get_template(template).render(marker=comment, app=app, **values)
    return {"path": target, "text": text, "mode": mode, "owner": owner}


def program_template() -> str:
    """A program's template with a ${placeholder} for each value, in which form a server can fill it in too."""
    names = re.findall(r"\{\{ (\w+) \}\}", (ROOT / "roles/queue_workers/templates/program.conf.j2").read_text("utf-8"))
    return _templates().get_template("program.conf.j2").render({name: f"${{{name}}}" for name in names})


def cron_file(resolved: ResolvedApp) -> File:
    app = resolved.app
    cycles = max(2, app["log_backups"])  # the fewest that savelog keeps
    return rendered("cron.j2", paths.cron_file(app["name"]), app=app, tasks=cron_tasks(resolved), cycles=cycles)


def script_file(app: App, runner: Runner) -> File:
    values = {"php": runner.php, "artisan": f"{app['path']}/artisan", "environment": runner.environment(app, {})}
    folder = os.path.dirname(paths.php_ini_file(f"{app['name']}@cron")) if app["php_ini"] else None
    return rendered(
        "artisan.sh.j2", paths.script_file(app["name"]), 0o400, app, app["user"], ini_folder=folder, **values
    )


def php_ini_files(app: App, for_cron: bool) -> list[File]:
    settings = {paths.program_name(app, name): php_ini_of(app, own) for name, own in programs_by_name(app).items()}
    settings |= {f"{app['name']}@cron": app["php_ini"]} if for_cron else {}
    return [
        rendered("php.ini.j2", paths.php_ini_file(name), 0o400, app, app["user"], settings=own)
        for name, own in settings.items()
        if own
    ]


PHP_FUNCTIONS = {"config": ("drivers",), "stores": ("logs", "redis", "payloads")}
SHARED_WITH_THE_GUARD = {"drivers": "roles/queue_workers/files/guard"}


def php_script(*parts: str) -> str:
    """boot.php and the named scripts of plugin_utils/php, as one. Each follows the functions that it calls."""
    names = [name for part in ("boot", *parts) for name in (*PHP_FUNCTIONS.get(part, ()), part)]
    texts = [
        (ROOT / SHARED_WITH_THE_GUARD.get(name, "plugins/plugin_utils/php") / f"{name}.php").read_text("utf-8")
        for name in names
    ]
    return "<?php" + "".join(text.removeprefix("<?php") for text in texts) + "stoker_say(['finished' => true]);\n"
