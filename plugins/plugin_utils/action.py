"""What the action plugins share: reading variables, calling a server, and printing a report."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.model.app import App
from ..module_utils.model.errors import StokerError
from ..module_utils.model.survey import Inspection, Survey
from ..module_utils.model.text import plain
from ..module_utils.plan import selection
from ..module_utils.plan.selection import Selection, Target
from .output import report
from .output.report import Result
from .plan.render import php_script
from .plan.runtime import INSPECTION
from .server import Call, request_for
from .variables.options import Reader, role_options
from .variables.settings import Settings, app_names, read_settings, refuse, variable_specs
from .variables.templating import templated

APPS_VARIABLE = "queue_workers_apps"


class Action(ActionBase):
    """Variables are read here, and not passed as task arguments, so that no result or log can show a secret."""

    _VALID_ARGS: frozenset[str] = frozenset()
    compares_hosts = False  # then all of them must have finished the task before
    task_vars: Mapping[str, Any]

    def act(self) -> Result:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: Mapping[str, Any] | None = None) -> Result:
        self.task_vars = task_vars or {}
        try:
            self._refuse_misuse()
            result = self.act()
        except StokerError as error:
            result = report.failure(str(error))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        self._print(result)
        if result.get("failed"):  # From ansible-core 2.19 the task's YAML would be quoted, which is not at fault.
            self._task._ds = None
        if not result.get("warnings"):
            result.pop("warnings", None)
        without_enums: Result = json.loads(json.dumps(result))
        return without_enums

    def _refuse_misuse(self) -> None:
        if unknown := sorted(set(self._task.args) - self._VALID_ARGS):
            raise StokerError(f"Unsupported arguments for {self._task.action}: {', '.join(unknown)}.")
        strategy = self._task.get_play().strategy
        if "mitogen" in strategy or "mitogen" in type(self._connection).__module__:
            raise StokerError("stoker.laravel does not run under Mitogen. Set `strategy: linear` on this play.")
        if self.compares_hosts and strategy.rpartition(".")[2] in ("free", "host_pinned"):
            why = f"This role compares the play's hosts, which the {strategy} strategy does not allow."
            raise StokerError(f"{why} Set `strategy: linear` on this play.")

    def _print(self, result: Result) -> None:
        """Ansible would show a text as escaped JSON. The report stays in the result only where all output is JSON."""
        if "json" in constants.DEFAULT_STDOUT_CALLBACK:
            return
        if (lines := result.pop("report", None)) and not self._task.no_log:
            text = "\n".join([f"{self.heading}:", *(f"  {plain(line)}".rstrip() for line in lines)])
            Display().display(text, color=constants.COLOR_ERROR if result.get("failed") else None)

    @property
    def host(self) -> str:
        return str(self.task_vars["inventory_hostname"])

    @property
    def heading(self) -> str:
        return self.host

    def registered(self, name: str) -> dict[str, Any]:
        """What each host of the play has registered under a name, if anything. A result needs no templating."""
        hostvars = self.task_vars["hostvars"]
        return {str(host): hostvars.raw_get(host).get(name, {}) for host in self.task_vars["ansible_play_hosts_all"]}

    def variables(self, names: Iterable[str]) -> dict[str, Any]:
        return templated(
            self._templar.template, {name: self.task_vars[name] for name in names if name in self.task_vars}
        )

    def settings(self, with_apps: bool = True) -> Settings:
        given = self.variables(name for name in variable_specs() if with_apps or name != APPS_VARIABLE)
        return read_settings(given if with_apps else {**given, APPS_VARIABLE: []})

    def role_settings(self, role: str) -> dict[str, Any]:
        """A role's variables, without the role's name in front."""
        reader, specs = Reader(), role_options(role)
        read = reader.mapping(self.variables(specs), specs)
        refuse(reader.problems)
        return {name.removeprefix(f"{role}_"): value for name, value in read.items()}

    def names_in_play(self, only: list[str], known: Iterable[str]) -> list[str]:
        """The apps and programs of the play's hosts, as far as it takes to find those of `only`."""
        names = set(known)
        for host in self.task_vars["ansible_play_hosts_all"]:
            if names.issuperset(only):
                break
            with contextlib.suppress(StokerError, AnsibleError):
                apps = read_settings({APPS_VARIABLE: self.task_vars["hostvars"][host].get(APPS_VARIABLE, [])}).apps
                names |= selection.names_in(selection.programs_of(apps))
        return sorted(names)

    def select(self, programs_by_app: dict[str, list[str]], only: list[str]) -> Selection:
        """A name that this host lacks is no error if another host of the play has it."""
        return selection.select(programs_by_app, only, self.names_in_play(only, selection.names_in(programs_by_app)))

    def target(self, own_list: Any) -> Target:
        """The apps of a role's own list, or else of queue_workers_apps, narrowed by queue_workers_only."""
        settings = self.settings(with_apps=own_list is None)
        present = [app["name"] for app in settings.apps if app["state"] == "present"]
        apps = present if own_list is None else app_names(own_list)
        return {
            "apps": apps,
            "named": own_list is not None,
            "only": settings.only,
            "elsewhere": self.names_in_play(settings.only, apps),
            "strict": settings.strict,
            "inspect": settings.inspect,
            "time_limit": settings.inspect_timeout,
            "memory_reserve": settings.memory_reserve,
        }

    def call(self, call: Call, *arguments: object) -> Any:
        result = self._execute_module("stoker.laravel._server", request_for(call, *arguments), task_vars=self.task_vars)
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
        survey: Survey = self.call(Call.SURVEY, {**request, **more})
        return survey
