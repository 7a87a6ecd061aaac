"""The base of the queue_workers role's steps, each of which takes up the run where the one before has left it."""

from __future__ import annotations

import json
from dataclasses import fields
from pathlib import Path

from ansible import constants

from ..module_utils.model.errors import StokerError
from ..module_utils.model.ownership import digest
from ..module_utils.plan import selection
from .changing import ChangingAction
from .plan.peers import Peers
from .plan.site import Site, Step, apps_to_boot, releases_to_boot, site_of


class StepAction(ChangingAction):
    def inspect(self, validate_only: bool) -> Site:
        self.notes.unlink(missing_ok=True)
        settings = self.settings()
        chosen = list(self.select(selection.programs_of(settings.apps), settings.only))
        releases, survey = releases_to_boot(settings, chosen, validate_only), None
        if settings.inspect or not validate_only:
            survey = self.survey(settings, apps_to_boot(settings, chosen), releases=releases, thorough=validate_only)
        if survey and any(not survey["apps"][name]["deployed"] for name in releases):
            raise StokerError(f"queue_workers_release is not a release: {settings.release}/artisan does not exist.")
        site = Site(settings, chosen, survey, validate_only)
        if hosts := self._heartbeat_hosts(site):
            with hosts.open("a") as file:
                file.write(f"{self.host}\n")
        return site

    def _heartbeat_hosts(self, site: Site) -> Path | None:
        """Even a digest could give a URL away, so hosts meet in Ansible's private folder, and not in a result."""
        url = site.settings.heartbeat_url
        return Path(constants.DEFAULT_LOCAL_TMP, f"stoker-{digest(url)}.hosts") if url and site.apps else None

    def peers(self, site: Site) -> Peers:
        inspections = self.registered("queue_workers_inspection")
        awaited = [host for host in self.task_vars["ansible_play_hosts"] if not inspections.get(host)]
        deployments = {host: each["apps"] for host, each in inspections.items() if "apps" in each}
        sharing = set(hosts.read_text().splitlines()) if (hosts := self._heartbeat_hosts(site)) else set()
        return Peers(self.host, deployments, self.task_vars["groups"]["all"], not awaited, sharing)

    @property
    def notes(self) -> Path:
        """The run holds secrets, so it is no task's result. It is in the private folder that Ansible deletes."""
        return Path(constants.DEFAULT_LOCAL_TMP, f"stoker-{digest(self.host)}.json")

    def save(self, site: Site) -> None:
        self.notes.touch(0o600)
        self.notes.write_text(json.dumps({each.name: getattr(site, each.name) for each in fields(site)}, default=vars))

    def after(self, step: Step) -> Site:
        """The run, if that step is the last that it has passed. So no step can be left out."""
        site = site_of(json.loads(self.notes.read_text())) if self.notes.exists() else None
        if not site or site.passed != step:
            raise StokerError(
                f"The step before this one, tagged queue_workers_{step}, has not run. No program was changed. "
                "Run the role from its start, and keep that tag out of --skip-tags."
            )
        self.notes.unlink()
        return site
