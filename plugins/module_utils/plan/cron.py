"""An app's cron file. It follows the release's own schedule, so a server must be able to write it alone."""

from __future__ import annotations

from ..model import paths
from ..model.file import File
from ..model.ownership import marker
from ..model.quoting import cron_word
from ..rules.resolve import ResolvedApp
from ..rules.schedule import cron_tasks


def cron_file(resolved: ResolvedApp) -> File:
    app, path = resolved.app, paths.cron_file(resolved.app["name"])
    artisan, log = f"{app['user']} /bin/sh {paths.script_file(app['name'])}", cron_word(paths.scheduler_log(app))
    cycles = max(2, app["log_backups"])  # the fewest that savelog keeps
    lines = [f"# {marker(path, app['name'])}", "SHELL=/bin/sh", f"PATH={paths.PATH}", 'MAILTO=""', ""]
    lines += [
        " ".join([when, artisan, command, *map(cron_word, words)]) for when, command, words in cron_tasks(resolved)
    ]
    lines += ["", "# Rotation renames the log, so a run that is still going loses no line."]
    lines += [rf"* * * * * root find {log} -size +{app['log_max_size']}c -exec savelog -q -l -p -c {cycles} {{}} \;"]
    return {"path": path, "text": "\n".join(lines) + "\n", "mode": 0o644, "owner": "root"}
