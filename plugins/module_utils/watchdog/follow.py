"""Follow one deploy: restart into it as a hook would, or refuse it. The follower starts this, as it boots the app."""

from __future__ import annotations

import os
import sys
import time

from ..host import config, files, verdicts, versions
from ..host.observer import Observer
from ..host.php import release_at, runtime
from ..host.procs import send
from ..host.supervisord import Supervisord
from ..inspect import unfinished
from ..model.change import Verb
from ..model.errors import StokerError
from ..model.finding import Finding, Severity
from ..model.following import NO_ARTISAN, QUIET, Due, Verdict, after_refusal, is_refused, is_same
from ..model.lifecycle import SIGNALS, Request
from ..model.manifest import Manifest
from ..model.text import plain
from ..operations.control import control
from ..operations.deploys import processes_of
from ..operations.installed import installed
from ..operations.validate import validate
from ..plan.selection import Target

MOST_REFUSALS = 3


class Overtaken(Exception):
    """The link has moved on, and the follower comes back for that."""


class Follow:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest, self.app = manifest, manifest["app"]
        self.release, self.verdict = os.path.realpath(self.app["path"]), verdicts.load(self.app)
        self.target: Target = {"apps": [self.app["name"]], "named": True, "follower": self.release}

    def run(self, due: Due) -> None:
        if not release_at(self.release):
            self._refuse([NO_ARTISAN])
        elif due == Due.IN_PLACE and not self._has_settled():
            return
        elif signs := self._unfinished(due):
            self._refuse(signs)
        else:
            self._roll_out()

    def _has_settled(self) -> bool:
        """The follower has not looked into vendor, and only the app knows a maintenance mode that its cache holds."""
        if time.time() - versions.last_write(self.release) < QUIET:
            return False
        return not any(each.boot.get("maintenance") for each in installed(self.target, "inspection").apps)

    def _unfinished(self, due: Due) -> list[str]:
        passed = self.verdict["passed"]
        may_run = due == Due.IN_PLACE and self.manifest["inspect"]
        php = runtime(self.app, self.release, config.load().environment) if may_run else None
        since = passed["changed"] if passed else 0
        return unfinished.broken_files(php, since, self.manifest["time_limit"]) if php else []

    def _roll_out(self) -> None:
        try:
            plan, outcome = control(Verb.DEPLOY, self.target, wait=False, waiting=lambda _: self._go_on())
        except StokerError as error:
            self._refuse([str(error)], holds=False)
            return
        if plan.refused:
            errors = [each for each in plan.findings if each.severity == Severity.ERROR]
            self._refuse(list(map(_in_short, errors)), holds=any(each.app for each in errors))
            return
        self._say(f"followed {self.release}; replaced: {', '.join(plan.pending.programs) or 'nothing'}")
        warnings = [each for each in plan.findings if each.severity == Severity.WARNING]
        for line in [*map(_in_short, warnings), *(failure["summary"] for failure in outcome["failures"])]:
            self._say(line)

    def _go_on(self) -> None:
        if os.path.realpath(self.app["path"]) != self.release:
            raise Overtaken

    def _refuse(self, refusals: list[str], holds: bool = True) -> None:
        """`holds`: the fault is the release's, and not the host's, so no worker is to start in it."""
        self._go_on()
        start_in = self._fallback() if holds else self.release
        refusals = [plain(each) for each in refusals[:MOST_REFUSALS]]
        refused = after_refusal(self.verdict, self.release, refusals, start_in)

        def unless_overruled(verdict: Verdict) -> Verdict:
            """A run may have passed the release meanwhile, or changed the settings that it was checked against."""
            return refused if (verdict, files.manifest(self.app["name"])) == (self.verdict, self.manifest) else verdict

        verdicts.update(self.app, unless_overruled)
        if verdicts.load(self.app) != refused:
            return
        if refused != self.verdict and is_refused(refused):
            self._say(f"refused {self.release}: {' '.join(refusals)}")
        if start_in not in (None, self.release):
            self._send_back()

    def _fallback(self) -> str | None:
        """The last release that passed, if it still does. It may share its .env with the one that is refused."""
        passed = self.verdict["passed"]
        if not passed or not (release := release_at(passed["release"])):
            return None
        if is_same(passed, versions.read(release)):
            return release
        return None if release == self.release or validate(self.target, release).refused else release

    def _send_back(self) -> None:
        """Workers start in a release with no verdict while the watchdog is down."""
        supervisord = Supervisord(config.load())
        processes, observer = processes_of(self.app, supervisord.processes()), Observer()
        for process in processes:
            if observer.activity(process)["release"] == self.release:
                send(process["pid"], SIGNALS[Request.STOP])

    def _say(self, line: str) -> None:
        print(f"{self.app['name']}: {plain(line)}", flush=True)


def _in_short(finding: Finding) -> str:
    return f"{finding.what} [{finding.id}]"


def main(name: str, due: str) -> None:
    os.umask(0o022)
    try:
        if (manifest := files.manifest(name)) and manifest["app"]["follow_deploys"]:
            Follow(manifest).run(Due(due))
    except Overtaken:
        pass
    except StokerError as error:
        print(f"{name}: the deploy could not be followed yet: {plain(str(error))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
