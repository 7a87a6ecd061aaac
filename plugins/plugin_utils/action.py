"""What the action plugins share: reading variables, and the two calls to a server."""

from __future__ import annotations

import contextlib
import json
import time
import uuid
from collections.abc import Iterable, Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import callback_loader
from ansible.utils.display import Display

from ..module_utils.judge.programs import Subject, resolve
from ..module_utils.model import App, Change, Inspection, StokerError, Survey
from . import report, selection
from .options import Reader, role_options
from .pending import Pending
from .render import php_script
from .report import Result
from .selection import Selection
from .settings import Settings, read_settings, refuse, variable_specs

APPS = "queue_workers_apps"
INSPECTION = ("config", "jobs", "stores")
POLL = 15  # seconds that one call waits: far below any SSH or firewall timeout
RECONNECT_FOR = 300
SHOWN_WAITS = 10


def _prints_yaml() -> bool:
    """YAML shows a text of many lines well and folds the items of a list; JSON is the other way round."""
    with contextlib.suppress(KeyError, AttributeError, AnsibleError):
        callback = callback_loader.get(constants.DEFAULT_STDOUT_CALLBACK)
        callback.set_options()
        return bool(callback.get_option("result_format") == "yaml")
    return False


class Action(ActionBase):
    """Variables are read here, and not passed as task arguments, so that no result or log can show a secret."""

    task_vars: Mapping[str, Any]

    def act(self) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Result:
        self.task_vars = task_vars or {}
        try:
            result = self.act()
        except StokerError as error:
            result = report.failure(str(error))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        if "report" in result and _prints_yaml():
            result["report"] = "\n".join(result["report"])
        return result

    @property
    def host(self) -> str:
        return str(self.task_vars["inventory_hostname"])

    def variables(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: self._templar.template(self.task_vars[name]) for name in names if name in self.task_vars}

    def settings(self, with_apps: bool = True) -> Settings:
        given = self.variables(name for name in variable_specs() if with_apps or name != APPS)
        return read_settings(given if with_apps else {**given, APPS: []})

    def role_settings(self, role: str) -> dict[str, Any]:
        """A role's variables, without the role's name in front."""
        reader, specs = Reader(), role_options(role)
        read = reader.mapping(self.variables(specs), specs)
        refuse(reader.problems)
        return {name.removeprefix(f"{role}_"): value for name, value in read.items()}

    def select(self, programs_by_app: dict[str, list[str]], only: list[str]) -> Selection:
        """A name that this host lacks is no error if another host of the play has it."""
        names = selection.names_in(programs_by_app)
        for host in self.task_vars["ansible_play_hosts_all"]:
            if names.issuperset(only):
                break
            with contextlib.suppress(StokerError, AnsibleError):
                apps = read_settings({APPS: self.task_vars["hostvars"][host].get(APPS, [])}).apps
                names |= selection.names_in(selection.programs_of(apps))
        selection.refuse_unmatched(only, names)
        return selection.select(programs_by_app, only)

    def call(self, module: str, request: Mapping[str, Any]) -> Any:
        arguments = {"request": json.dumps(request)}
        result = self._execute_module(f"stoker.laravel.{module}", arguments, task_vars=self.task_vars)
        if "answer" not in result:
            raise StokerError("\n".join(str(result[key]) for key in ("msg", "module_stderr") if result.get(key)))
        return json.loads(result["answer"])

    def survey(self, settings: Settings, apps: Iterable[App] = (), **more: Any) -> Survey:
        request: Inspection = {
            "apps": list(apps),
            "installed": [],
            "releases": {},
            "script": php_script(*INSPECTION) if settings.inspect else None,
            "time_limit": settings.inspect_timeout,
        }
        survey: Survey = self.call("server_survey", {**request, **more})
        return survey

    def listed_apps(self, own_list: Any) -> list[str]:
        """The names in a role's own list, or else in queue_workers_apps."""
        if own_list is not None:
            return selection.app_names(own_list)
        return [app["name"] for app in self.settings().apps if app["state"] == "present"]

    def installed(self, own_list: Any, settings: Settings, **more: Any) -> tuple[Survey, list[Subject], Selection]:
        """Survey the listed apps as `site` last provisioned them, narrowed by queue_workers_only."""
        names = self.listed_apps(own_list)
        likely = [app for app in names if any(f"{name}-".startswith(f"{app}-") for name in settings.only or [app])]
        survey = self.survey(settings, installed=likely, **more)
        manifests = survey["manifests"]
        for name in set(likely) - set(manifests):
            there = f"Its apps are: {', '.join(manifests)}." if manifests else "It has no apps."
            raise StokerError(f"The app '{name}' is not provisioned on this host; run site first. {there}")
        programs = selection.programs_of(manifests[name]["app"] for name in names if name in manifests)
        chosen = self.select(programs, settings.only)
        subjects = [resolve(manifests[name]["app"], survey["apps"][name], manifests[name]["margin"]) for name in chosen]
        return survey, subjects, chosen

    def carry_out(self, change: Change, pending: Pending) -> Result:
        notes: list[str] = []
        failures: list[str] = []
        if not self._task.check_mode and (pending.steps or pending.unproved):
            notes, failures = self._apply(change)
        steps = [f"would {step}" for step in pending.steps] if self._task.check_mode else pending.steps
        result = report.told(steps + notes)
        if failures:
            result = report.told(failures + notes, failed=True, msg=failures[0].partition(" End of ")[0])
        return {**result, "changed": bool(pending.steps), **({"diff": pending.diffs} if self._task.diff else {})}

    def _apply(self, change: Change) -> tuple[list[str], list[str]]:
        """The change runs by itself on the server. Short calls follow it, and outlast a lost connection."""
        request = {"run": uuid.uuid4().hex, "change": change, "seconds": POLL, "wait": change["wait"]}
        heard = time.monotonic()
        while True:
            try:
                state = self.call("server_change", request)
            except AnsibleConnectionFailure:
                if time.monotonic() - heard > RECONNECT_FOR:
                    raise
                self._progress(["the connection was lost; the change goes on, and is looked at again"])
                time.sleep(3)
                continue
            if state.get("done"):
                return state["notes"], state["failures"]
            request["change"], heard = None, time.monotonic()
            self._progress([f"waiting: {line}" for line in state["waiting"]])

    def _progress(self, lines: list[str]) -> None:
        more = [f"and {len(lines) - SHOWN_WAITS} more"] if len(lines) > SHOWN_WAITS else []
        for line in lines[:SHOWN_WAITS] + more:
            Display().display(f"[{self.host}] {line}", stderr=True)
