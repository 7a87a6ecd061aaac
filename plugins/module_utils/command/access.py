"""Who asks, and what they may reach and see."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from ..host import accounts
from ..model import paths
from ..model.app import App
from ..model.errors import StokerError
from ..model.finding import Finding
from ..model.manifest import Manifest

NOT_LOGGED_IN = str(2**32 - 1)
OF_THE_HOST: dict[str, Any] = {
    "where": "this host",
    "what": "something outside your apps is wrong, and only root is told what.",
    "harm": "It may keep your workers from running, or from being changed.",
    "fix": "Ask root to run the same command.",
}
SUPERVISORS_FILE = re.compile(r"/etc/supervisor/\S+?\.(?:conf|ini)\b|(?<=not load )/[^:]+")
OTHERS_FILE = "A file of Supervisor's that is not of your apps is at fault. Ask root to run the same command."


class Caller(NamedTuple):
    uid: int  # from the kernel
    login: str = ""  # who became root

    @property
    def is_root(self) -> bool:
        return self.uid == 0

    def __str__(self) -> str:
        return accounts.user_name(self.uid) + f" (for {self.login})" * (self.login not in ("", "root"))


def this_root() -> Caller:
    with contextlib.suppress(OSError):
        if (login := Path("/proc/self/loginuid").read_text()) != NOT_LOGGED_IN:
            return Caller(0, os.environ.get("SUDO_USER") or accounts.user_name(int(login)))
    return Caller(0, os.environ.get("SUDO_USER", ""))


def uids_of(app: App) -> set[int]:
    """Of its user and its operators, as far as they exist."""
    return {uid for name in (app["user"], *app["operators"]) if (uid := _uid(name)) is not None}


def _uid(name: str) -> int | None:
    try:
        return pwd.getpwnam(name).pw_uid
    except KeyError:
        return None


def apps_of(caller: Caller, manifests: Mapping[str, Manifest]) -> dict[str, Manifest]:
    return {name: each for name, each in manifests.items() if caller.is_root or caller.uid in uids_of(each["app"])}


def visible_findings(findings: Iterable[dict[str, Any]], apps: Mapping[str, Manifest]) -> list[dict[str, Any]]:
    """For someone who is not root. What is not about their apps keeps its id and its weight, and loses its details."""
    return [
        each | {"what": next(visible_lines([each["what"]], apps))}
        if each["app"] in apps
        else asdict(Finding(each["id"], each["severity"], "", **OF_THE_HOST))
        for each in findings
    ]


def visible_lines(lines: Iterable[str], apps: Mapping[str, Manifest]) -> Iterator[str]:
    """Likewise. Supervisor reads all programs together, so a failure may quote anyone's file."""
    own = {program for each in apps.values() for program in each["programs"]}
    for line in lines:
        named = SUPERVISORS_FILE.findall(line)
        is_own = all(paths.program_of_group(paths.program_of(path) or "") in own for path in named)
        yield line if is_own else OTHERS_FILE


def release_for(caller: Caller, app: App, path: str) -> str:
    """The real path of a release that someone who is not root may have booted. Root does not look at any other."""
    release = _seen_by(accounts.user_name(caller.uid), path)
    if not release or _seen_by(app["user"], release) != release:
        readers = " and ".join(dict.fromkeys([accounts.user_name(caller.uid), app["user"]]))
        raise StokerError(f"That is not a release: {path}/artisan is no file that {readers} can read.")
    home = deploy_folder(app["path"])
    if caller.uid != _uid(app["user"]) and not Path(release).is_relative_to(os.path.realpath(home)):
        raise StokerError(f"An operator can validate only a release under {home}, as it is run as {app['user']}.")
    return release


def deploy_folder(app_path: str) -> str:
    """The folder that holds the link `current`, or else the app itself."""
    path = Path(app_path)
    link = next((each for each in (path, *path.parents) if each.name == "current"), path)
    return str(link.parent)


def _seen_by(user: str, path: str) -> str | None:
    if not (who := accounts.account(user)):
        return None
    script = 'cd / && cd -P -- "$0" && test -f artisan && test -r artisan && pwd -P'
    said = accounts.output_as(who, "/bin/sh", "-c", script, path)
    return None if said is None else os.fsdecode(said).removesuffix("\n")
