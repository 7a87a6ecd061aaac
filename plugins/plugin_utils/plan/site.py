"""One host's run of `site` or `validate`, step by step."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from ...module_utils.model.app import App
from ...module_utils.model.enums import TextEnum
from ...module_utils.model.errors import StokerError
from ...module_utils.model.finding import finding_of
from ...module_utils.model.survey import Survey
from ...module_utils.plan import planning
from ...module_utils.plan.pending import Pending
from ...module_utils.plan.plan import Plan, plan_of
from ...module_utils.rules.checks import WHOLE_HOST, check_flow
from ...module_utils.rules.fleet_rules import FLEET, HEARTBEAT
from ...module_utils.rules.host_rules import Host
from ...module_utils.rules.queue_rules import Flow
from ...module_utils.rules.resolve import ResolvedApp, WorkerPool
from ...module_utils.rules.sizing import memory_reserve
from ..output import report
from ..variables.settings import Settings
from . import provisioning
from .peers import Peers


class Step(TextEnum):
    """Each is the end of a tag of the role."""

    INSPECT = "inspect"
    ORDERING = "ordering"
    RULES = "rules"
    PROGRAMS = "programs"


@dataclass
class Site:
    settings: Settings
    chosen: list[str]
    survey: Survey | None  # None: the server was not asked
    validate_only: bool
    passed: Step = Step.INSPECT
    plan: Plan = field(default_factory=Plan)
    elsewhere: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by app, the queues that other hosts poll
    done: Pending = field(default_factory=Pending)  # since the survey, by the supervisor role

    @cached_property
    def apps(self) -> list[ResolvedApp]:
        present = [app for app in self.settings.apps if app["state"] == "present"]
        resolved_apps = provisioning.resolve_apps(present, self.survey, self.settings)
        return [resolved for resolved in resolved_apps if resolved.app["name"] in self.chosen]

    @property
    def leaving(self) -> list[str]:
        return provisioning.leaving_apps(self.settings, self.chosen, self.survey) if self.survey else []

    def timeouts(self) -> list[dict[str, Any]]:
        """The input of the validate_timeouts filter."""
        return [_numbers(pool) for resolved in self.apps for pool in resolved.pools]

    def note_ordering(self, findings: list[Mapping[str, Any]]) -> None:
        """Take the filter's findings. Nothing else here checks the ordering."""
        scopes = {pool.label: pool.scope._asdict() for resolved in self.apps for pool in resolved.pools}
        self.plan = Plan([finding_of({**finding, **scopes[finding["where"]]}) for finding in findings])
        self.passed = Step.ORDERING

    def check_rules(self, peers: Peers, verbose: bool = False) -> None:
        survey, settings, host = self.survey, self.settings, None
        installed = survey["manifests"] if survey else {}
        schedulers = {each.app["name"]: peers.schedulers_of(each) for each in self.apps}
        found = [*self.plan.findings, *FLEET.check(schedulers, WHOLE_HOST)]
        for resolved in self.apps:
            name = resolved.app["name"]
            found += HEARTBEAT.check(sorted(peers.same_heartbeat), resolved.scope)
            others = self.elsewhere[name] = peers.polled_for(resolved, installed.get(name))
            polled = {queue for queues in others.values() for queue in queues} if peers.complete else None
            found += check_flow(Flow(resolved, polled, installed[name]["app"] if name in installed else None))
        if survey:
            listed = [app["name"] for app in settings.apps if app["state"] == "present"]
            host = Host(
                survey, self.apps, self.leaving, memory_reserve(survey["memory"], settings.memory_reserve), listed
            )
        notes = report.chains(self.apps, verbose) if self.validate_only else []
        if not settings.only:
            unlisted = sorted(set(installed) - {app["name"] for app in settings.apps} - set(self.leaving))
            notes += [f"left alone, as queue_workers_apps does not list it: {name}" for name in unlisted]
        self.plan, self.passed = Plan(planning.findings_of(self.apps, host, found, settings.strict), notes), Step.RULES

    def template_programs(self) -> None:
        """Render each file, and compare it with the server's."""
        assert self.survey
        change = provisioning.site_change(self.apps, self.leaving, self.survey, self.settings, self.elsewhere)
        holds = [note for each in self.apps for note in provisioning.notes_on_holds(self.survey, each)]
        plan = replace(self.plan, notes=self.plan.notes + holds).to_make(change, self.survey)
        self.plan, self.passed = replace(plan, pending=plan.pending.after(self.done)), Step.PROGRAMS


def site_of(data: Mapping[str, Any]) -> Site:
    """A run that has been through JSON."""
    typed = {"settings": Settings(**data["settings"]), "plan": plan_of(data["plan"]), "done": Pending(**data["done"])}
    return Site(**{**data, **typed})


def _numbers(pool: WorkerPool) -> dict[str, Any]:
    chain = pool.chain
    links = {"timeout": chain.timeout, "retry_after": chain.retry_after, "stopwaitsecs": chain.stopwaitsecs}
    return {
        "name": pool.label,
        "longest_job": chain.longest_job,
        "block_for": {"seconds": chain.block_for, "source": "the connection"},
        **{name: {"seconds": link.value, "source": link.source} if link else "unknown" for name, link in links.items()},
    }


def apps_to_boot(settings: Settings, chosen: Collection[str]) -> list[App]:
    """Sizing needs the plan of every Horizon, also outside this run."""
    present = [app for app in settings.apps if app["state"] == "present"]
    sized = any(
        "auto" in (worker["processes"], worker["max_processes"])
        for app in present
        if app["name"] in chosen
        for worker in app["workers"]
    )
    return [app for app in present if app["name"] in chosen or (sized and app["horizon"])]


def releases_to_boot(settings: Settings, chosen: Collection[str], validate_only: bool) -> dict[str, str]:
    names = [app["name"] for app in settings.apps if app["state"] == "present" and app["name"] in chosen]
    if not settings.release or not names:
        return {}
    if not validate_only or not settings.inspect:
        raise StokerError("queue_workers_release is only for validate, with queue_workers_inspect on.")
    if len(names) > 1:
        raise StokerError(f"queue_workers_release needs one app. Set queue_workers_only to one of: {', '.join(names)}.")
    return {names[0]: settings.release}
