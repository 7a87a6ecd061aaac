"""Have an app close the attempts of its dead workers. The watchdog starts this, as it boots the app and may wait."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ..host import config, files
from ..host.php import runtime
from ..host.records import RecordFolder
from ..model import paths
from ..model.launcher import launcher_command
from ..model.manifest import Manifest
from ..model.program import ProgramSpec

BOOT_LIMIT = 60
TIME_LIMIT = 1200  # The guard gives up on a store before this.


def close_all(manifest: Manifest) -> None:
    """Each attempt is closed with the settings of its program, or with another's if that has been removed."""
    folder = RecordFolder(manifest["app"]["name"])
    specs = {name: spec for name, spec in manifest["programs"].items() if spec["guard"]}
    by_program: dict[str, list[str]] = {}
    for name, record in folder.unclosed().items():
        program = paths.program_of_process(record["process"])
        if specs:
            by_program.setdefault(program if program in specs else min(specs), []).append(name)
        else:
            folder.remove(name)
    inherited = config.load().environment
    with ThreadPoolExecutor() as pool:
        for error in pool.map(lambda name: _close(manifest, specs[name], by_program[name], inherited), by_program):
            if error:
                print(f"{manifest['app']['name']}: an attempt could not be closed yet: {error!r:.300}", flush=True)


def _close(manifest: Manifest, spec: ProgramSpec, records: list[str], inherited: dict[str, str]) -> str | None:
    environment = {**spec["environment"], "SUPERVISOR_GROUP_NAME": spec["name"]}
    php = runtime(manifest["app"], spec["path"], inherited, environment, ini={})
    if not php:
        return "the app is not there"
    launched = replace(php, php=[*launcher_command(spec), "--once", *php.php])
    script = Path(paths.CLOSE_SCRIPT).read_text(encoding="utf-8")
    return launched.ask(script, {"records": records, "boot_limit": BOOT_LIMIT}, TIME_LIMIT).get("error")


if __name__ == "__main__":
    if found := files.manifests().get(sys.argv[1]):
        close_all(found)
