"""A server in a folder: real files, locks and journals, with a simulated Supervisor and no services."""

import os
import pwd
from configparser import ConfigParser
from types import SimpleNamespace

import pytest

from plugins.module_utils.change import apply, rollout_runner, transaction, writing
from plugins.module_utils.host import accounts, files, packages, services
from plugins.module_utils.host.supervisord import SupervisordDown
from plugins.module_utils.model import paths
from plugins.module_utils.model.change import Operation, changed_specs
from plugins.module_utils.model.ownership import marked
from plugins.module_utils.model.program_conf import edited
from plugins.module_utils.plan import planning
from plugins.module_utils.rules.resolve import resolve
from plugins.plugin_utils.plan import provisioning, render
from plugins.plugin_utils.variables.settings import read_settings
from simulated_host import SimulatedHost

BROKEN = 99  # workers with this many tries exit as they boot


class Killed(BaseException):
    """The end of a run that gets no chance to clean up."""


class Server(SimulatedHost):
    """Both Supervisord and LiveHost. `at_each_step` may raise, or change the server."""

    def __init__(self):
        super().__init__()
        self.at_each_step, self.supervisord_pid, self.up, self.told, self.renewals = lambda: None, 1, True, [], 0

    def change(self, launcher=None, **tries):
        """Provision each app with so many tries; None removes it."""
        apps = [self._app(name, count) for name, count in tries.items()]
        return planning.change_of(apps, 1) | {"files": [marked(paths.LAUNCHER, launcher)] if launcher else []}

    def _app(self, name, tries):
        change = planning.app_change(name, Operation.PROVISION if tries else Operation.REMOVE, self._survey())
        if tries:
            app = {"name": name, "path": f"/nowhere/{name}", "workers": {"processes": 1, "tries": tries}}
            settings = read_settings({"queue_workers_apps": [app]})
            resolved, running = resolve(settings.apps[0], None, 5), {f"{name}-worker": "running"}
            manifest = change["manifest"] = provisioning.manifest_of(resolved, running, settings)
            change["files"] = render.program_files(resolved.app, manifest["programs"][f"{name}-worker"])
        return change

    def update(self, app, operation, launcher=None, **update):
        change = planning.app_change(app, operation, self._survey()) | {"updates": {f"{app}-worker": update}}
        [spec] = changed_specs(change, files.manifest(app))
        change["files"] = [edited(files.read(paths.program_file(spec["name"])), spec)]
        return self.change(launcher) | {"apps": [change]}

    def _survey(self):
        return {"files": {file["path"]: files.described(file) for file in files.everything()}}

    def run(self, change):
        return apply.apply(change, self.told.append)

    def failures(self, change):
        return [failure["summary"] for failure in self.run(change)["failures"]]

    def interrupt(self, change):
        def kill():
            raise Killed

        self.at_each_step = kill
        with pytest.raises(Killed):
            self.run(change)
        self.at_each_step = lambda: None

    def disk(self):
        journals = [name for _, _, names in os.walk(paths.STATE) for name in names if name.endswith(".unfinished")]
        return files.everything(), journals

    def working(self):
        """The tries of each group's worker that has booted."""
        return {each.group: each.spec["tries"] for each in self.workers if self._is_ready(each)}

    def _section(self, group):
        text = files.text_of(paths.program_file(paths.replaced_by(group)))
        state = "running" if text and "autostart=true" in text else "stopped"
        tries = text and int(text.partition("--tries=")[2].split()[0])
        return text and {
            "text": text,
            "tries": tries,
            "state": state,
            "kind": "worker",
            "processes": 1,
            "broken": False,
        }

    def add_handover(self, group):
        self.file = self._section(group)
        super().add_handover(group)

    def _spawn(self, launcher):
        super()._spawn(launcher)
        broken = launcher.spec["tries"] == BROKEN or "broken" in files.text_of(paths.LAUNCHER)
        launcher.spec = launcher.spec | {"broken": broken}

    def pause(self, worked):
        groups, now = self.groups, self.now
        for app in ("shop", "blog"):  # each has slots of its own
            self.groups, self.now = {name: group for name, group in groups.items() if name.startswith(app)}, now
            self.tick()
        self.groups = groups
        self.at_each_step()
        assert self.now < 2000, "the rollout does not end"

    def reread(self):
        return {name for name, group in self.groups.items() if group[0].spec | {"broken": False} != self._section(name)}

    def processes(self):
        if not self.up:
            raise SupervisordDown("Supervisor does not answer.")
        return [process for group in self.look().groups.values() for process in group]

    def answers(self):
        return self.up

    def pid(self):
        self.processes()
        return self.supervisord_pid

    def raise_descriptors(self):
        pass

    def killed(self, config):
        return []


@pytest.fixture
def server(tmp_path, monkeypatch):
    """It runs the app shop with one try, on the launcher `first`."""
    for name, value in list(vars(paths).items()):
        if name.isupper() and str(value).startswith("/"):
            monkeypatch.setattr(paths, name, f"{tmp_path}{value}")
    monkeypatch.setattr(files, "PLACES", [f"{tmp_path}{place}" for place in files.PLACES])
    monkeypatch.setattr(files, "user_name", lambda uid: "root")
    monkeypatch.setattr(files, "_flush", lambda path: None)
    monkeypatch.setattr(pwd, "getpwnam", lambda name: pwd.getpwuid(os.getuid()))
    found, config = Server(), SimpleNamespace(sections=[], foreign=[], broken=[], texts={}, parser=ConfigParser())
    found.config = config
    monkeypatch.setattr(writing, "load", lambda overlay=None: config)
    monkeypatch.setattr(rollout_runner, "Supervisord", lambda config: found)
    monkeypatch.setattr(rollout_runner, "LiveHost", lambda supervisord, apps: found)
    monkeypatch.setattr(rollout_runner, "SUPERVISORD_START", 0)
    monkeypatch.setattr(services, "renew", lambda: setattr(found, "renewals", found.renewals + 1))
    for module, names in (
        (writing, "prepare_all prepare_app"),
        (transaction, "prepare_app"),
        (services, "start retire"),
        (packages, "install"),
        (accounts, "create_user"),
    ):
        for name in names.split():
            monkeypatch.setattr(module, name, lambda *arguments, **options: None)
    assert found.failures(found.change("first", shop=1)) == []
    return found
