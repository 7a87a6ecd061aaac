"""Drain apps, and remove all that the collection wrote for them."""

from __future__ import annotations

from typing import Any

from ..module_utils.model.change import Operation
from ..module_utils.plan import planning
from ..module_utils.plan.plan import Plan
from ..plugin_utils.action import APPS_VARIABLE
from ..plugin_utils.changing import ChangingAction
from ..plugin_utils.output.report import Result
from ..plugin_utils.variables.settings import Settings, app_names, refuse


class ActionModule(ChangingAction):
    def act(self) -> Result:
        return self.carry_out(self._plan)

    def _plan(self) -> Plan:
        own, settings = self.role_settings("queue_uninstall"), self.settings(with_apps=False)
        if own["all"] and (settings.only or own["apps"] is not None):
            refuse(["queue_uninstall_all is for the whole host. Leave it out, or leave out the names."])
        survey = self.survey(settings, script=None)
        there = planning.installed_apps(survey)
        names = there if own["all"] else self._named(own["apps"], settings, there)
        apps = [planning.app_change(name, Operation.REMOVE, survey) for name in sorted(names & there)]
        for app in apps:
            app["remove_logs"] = own["logs"]
        change = planning.change_of(apps, settings.inspect_timeout)
        change["remove"], change["uninstall"] = (
            planning.stale_metrics(apps, survey),
            bool(there <= names and (names or own["all"])),
        )
        notes = [f"{name} is not on this host" for name in sorted(names - there)]
        return Plan(notes=notes + [f"{name} stays" for name in sorted(there - names)]).to_make(change, survey)

    def _named(self, own_list: Any, settings: Settings, there: set[str]) -> set[str]:
        if own_list is None and APPS_VARIABLE not in self.task_vars and not settings.only:
            refuse(["Name the apps in queue_uninstall_apps, or set queue_uninstall_all: true for the whole host."])
        listed = set(app_names(own_list)) if own_list is not None else set()
        if own_list is None and APPS_VARIABLE in self.task_vars:
            listed = {app["name"] for app in self.settings().apps}
        if not settings.only:
            return listed
        # Whole apps only, so a program's name matches nothing.
        return set(self.select({name: [] for name in listed | there}, settings.only))
