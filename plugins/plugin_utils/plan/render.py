"""The roles' templates, filled in."""

from __future__ import annotations

import os
import shlex
from functools import cache
from typing import Any

import jinja2

from ...module_utils.model import attempt, following, lifecycle, paths, pickup, quoting, record
from ...module_utils.model.app import App, php_ini_of, programs_by_name
from ...module_utils.model.file import File
from ...module_utils.model.launcher import EXIT_ON_REQUEST
from ...module_utils.model.ownership import marker
from ...module_utils.model.program import ProgramSpec, Runner
from ...module_utils.model.program_conf import AUTOSTART, STARTSECS, command_of, with_spares
from ..variables.options import ROOT

PYTHON = f"{paths.PYTHON} -BEs -m"


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(sorted(ROOT.glob("roles/*/templates")))
    templates = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True, auto_reload=False
    )
    templates.filters.update(shell_word=shlex.quote, ini=quoting.ini, ini_words=quoting.ini_words)
    templates.filters.update(
        ini_environment=quoting.ini_environment, ini_log=quoting.ini_log, ini_size=quoting.ini_size
    )
    templates.globals.update(
        paths=paths,
        python=PYTHON,
        startsecs=STARTSECS,
        exit_on_request=EXIT_ON_REQUEST,
        signals={request: number.name.removeprefix("SIG") for request, number in lifecycle.SIGNALS.items()},
        attempt=attempt,
        following=following,
        lifecycle=lifecycle,
        pickup=pickup,
        record=record,
    )
    return templates


def rendered(
    template: str, target: str, mode: int = 0o644, app: App | None = None, owner: str = "root", **values: Any
) -> File:
    comment = marker(target, app["name"] if app else None)
    text = _templates().get_template(template).render(marker=comment, app=app, **values)
    return {"path": target, "text": text, "mode": mode, "owner": owner}


def program_files(app: App, spec: ProgramSpec) -> list[File]:
    options = ({"umask": spec["umask"]} if spec["umask"] else {}) | spec["supervisor_options"]
    values = {"startsecs": options.pop("startsecs", STARTSECS), "further_options": options}
    path, autostart = paths.program_file(spec["name"]), AUTOSTART[spec["state"]]
    section = rendered(
        "program.conf.j2",
        path,
        0o640,
        app,
        "root",
        program=spec,
        command=command_of(spec),
        autostart=autostart,
        **values,
    )
    return with_spares(section, spec)


def script_file(app: App, runner: Runner) -> File:
    values = {"php": runner.php, "artisan": f"{app['path']}/artisan", "environment": runner.environment(app, {})}
    folder = os.path.dirname(paths.php_ini_file(f"{app['name']}@cron")) if app["php_ini"] else None
    return rendered(
        "artisan.sh.j2", paths.script_file(app["name"]), 0o400, app, app["user"], ini_folder=folder, **values
    )


def php_ini_files(app: App, for_scheduler: bool) -> list[File]:
    settings = {paths.program_name(app, name): php_ini_of(app, own) for name, own in programs_by_name(app).items()}
    settings |= {f"{app['name']}@cron": app["php_ini"]} if for_scheduler else {}
    return [
        rendered("php.ini.j2", paths.php_ini_file(name), 0o400, app, app["user"], settings=own)
        for name, own in settings.items()
        if own
    ]


PHP_FUNCTIONS = {"config": ("drivers",), "stores": ("logs", "redis", "payloads", "tasks")}
SHARED_WITH_THE_GUARD = dict.fromkeys(("drivers", "tasks"), "roles/queue_workers/files/guard")


def php_script(*parts: str) -> str:
    """boot.php and the named scripts of plugin_utils/php, as one. Each follows the functions that it calls."""
    names = [name for part in ("boot", *parts) for name in (*PHP_FUNCTIONS.get(part, ()), part)]
    texts = [
        (ROOT / SHARED_WITH_THE_GUARD.get(name, "plugins/plugin_utils/php") / f"{name}.php").read_text("utf-8")
        for name in names
    ]
    return "<?php" + "".join(text.removeprefix("<?php") for text in texts) + "stoker_say(['finished' => true]);\n"
