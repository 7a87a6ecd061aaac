"""The text of each file that goes to a server."""

from __future__ import annotations

import json
from functools import cache
from typing import Any

import jinja2

from ..module_utils import layout
from ..module_utils.health import layout as metrics
from ..module_utils.judge.programs import Program, Subject, worker_options
from ..module_utils.judge.schedule import cron_tasks
from ..module_utils.model import App, File, Manifest
from .options import ROOT
from .quoting import FILTERS


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(sorted(ROOT.glob("roles/*/templates")))
    templates = jinja2.Environment(
        loader=loader, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True, auto_reload=False
    )
    templates.filters.update(FILTERS)
    templates.globals.update(launcher=layout.LAUNCHER, startsecs=layout.STARTSECS)
    return templates


def rendered(template: str, target: str, mode: int, app: App | None = None, owner: str = "root", **values: Any) -> File:
    marker = layout.marker(target, app["name"] if app else None)
    text = _templates().get_template(template).render(marker=marker, app=app, **values)
    return {"path": target, "text": text, "mode": mode, "owner": owner}


def service_files() -> list[File]:
    return [
        rendered("drain.j2", layout.DRAIN, 0o755, config=layout.SUPERVISOR_CONF),
        rendered("drop-in.conf.j2", layout.DROP_IN, 0o644, drain=layout.DRAIN, descriptors=layout.DESCRIPTORS),
    ]


def launcher() -> File:
    return rendered("launch.j2", layout.LAUNCHER, 0o755, slots=layout.SLOTS, handover=layout.HANDOVER)


def _runtime(subject: Subject, own: dict[str, str]) -> dict[str, Any]:
    app, found = subject.app, subject.found
    home = found["account"]["home"] if found and found["account"] else f"/home/{app['user']}"
    return {
        "php": (found and found["php"]) or (app["php"] if "/" in app["php"] else f"/usr/bin/{app['php']}"),
        "artisan": f"{app['path']}/artisan",
        "environment": {"HOME": home, "USER": app["user"], **app["environment"], **own},
    }


def program_file(subject: Subject, program: Program, autostart: str) -> File:
    worker, arguments = program.worker, []
    if worker:
        arguments = [worker["connection"]] if worker["connection"] else []
        arguments += [f"--{name}={value}" if value else f"--{name}" for name, value in worker_options(worker).items()]
    return rendered(
        "worker.conf.j2" if worker else "horizon.conf.j2",
        layout.program_file(program.name),
        0o640,
        subject.app,
        name=program.name,
        arguments=arguments,
        processes=program.processes,
        stopwaitsecs=program.stopwaitsecs,
        autostart=autostart,
        **_runtime(subject, worker["environment"] if worker else {}),
    )


def cron_file(subject: Subject) -> File:
    app = subject.app
    return rendered(
        "cron.j2",
        layout.cron_file(app["name"]),
        0o644,
        app,
        tasks=cron_tasks(subject),
        path=layout.PATH,
        script=layout.script_file(app["name"]),
        log=layout.scheduler_log(app),
        cycles=max(2, app["log_backups"]),  # the fewest that savelog keeps
    )


def metrics_cron_file() -> File:
    return rendered(
        "metrics-cron.j2", metrics.CRON_FILE, 0o644, path=layout.PATH, lib=layout.LIB, package=metrics.PACKAGE
    )


def script_file(subject: Subject) -> File:
    app, target = subject.app, layout.script_file(subject.app["name"])
    return rendered(
        "artisan.sh.j2", target, 0o400, app, app["user"], log=layout.scheduler_log(app), **_runtime(subject, {})
    )


def manifest_file(subject: Subject, inspect: bool) -> File:
    app = subject.app.copy()
    app["adopt"] = False  # it is an instruction for one run, not part of the state
    app["workers"] = [
        {**program.worker, "processes": program.processes} for program in subject.programs if program.worker
    ]
    manifest: Manifest = {"format": layout.FORMAT, "app": app, "margin": subject.margin, "inspect": inspect}
    text = json.dumps(manifest, indent=1, sort_keys=True) + "\n"
    return {"path": layout.manifest_file(app["name"]), "text": text, "mode": 0o600, "owner": "root"}


def php_script(*parts: str) -> str:
    """boot.php and the named scripts of plugin_utils/php, as one."""
    texts = [(ROOT / f"plugins/plugin_utils/php/{part}.php").read_text(encoding="utf-8") for part in ("boot", *parts)]
    return "<?php" + "".join(text.removeprefix("<?php") for text in texts) + "stoker_say(['finished' => true]);\n"
