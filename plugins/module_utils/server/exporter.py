"""Run the checks and write each app's metrics. Cron calls this each minute, with no Ansible."""

from __future__ import annotations

import os
import time
from pathlib import Path

from ..health import layout
from ..health.assess import assess
from ..health.metrics import exposition
from ..judge.programs import resolve
from . import files
from .survey import found_files, observe


def export() -> None:
    os.umask(0o022)
    if not (targets := layout.targets(found_files())):
        return
    script = Path(layout.SCRIPT).read_text(encoding="utf-8").partition("\n")[2]  # without the marker
    limit = max(target.time_limit for target in targets.values())
    seen = observe({"apps": [], "installed": list(targets), "releases": {}, "script": script, "time_limit": limit})
    for name, target in targets.items():
        if name in seen["apps"] and os.path.exists(layout.target_file(name)):  # it may have been switched off meanwhile
            manifest = seen["manifests"][name]
            health = assess(seen, resolve(manifest["app"], seen["apps"][name], manifest["margin"]))
            text = layout.marked(target.output, exposition(health, int(time.time())))
            files.write({"path": target.output, "text": text, "mode": 0o644, "owner": "root"})


if __name__ == "__main__":
    export()
