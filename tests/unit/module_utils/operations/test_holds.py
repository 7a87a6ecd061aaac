"""What a drain, a pause and a scale make of an app, through the plans of the operations and of `site`."""

import itertools
import time

import pytest

from plugins.module_utils.host import files, resources
from plugins.module_utils.model import paths
from plugins.module_utils.model.change import RunState, Verb, app_files, outcome
from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.model.holds import long_holds, with_later_holds
from plugins.module_utils.model.manifest import read_manifest
from plugins.module_utils.operations import control, installed, scale, serving
from plugins.plugin_utils.plan import provisioning
from plugins.plugin_utils.variables.settings import read_settings

SHOP = {"workers": [{"name": "a", "processes": 2}, {"name": "b"}], "daemons": [{"name": "d", "command": "listen"}]}


class Host:
    """Its files are in a dict, and its Supervisor has no process."""

    def __init__(self, resolved, seen):
        self.resolved, self.files, self.apps, self.unfinished = resolved, {}, {}, []
        self.base = seen(resolved(), state=None)

    def manifests(self):
        texts = [file["text"] for path, file in self.files.items() if path.startswith(paths.MANIFESTS)]
        return {each["app"]["name"]: each for each in (read_manifest(text, None) for text in texts)}

    def survey(self, _=None):
        return self.base | {
            "manifests": self.manifests(),
            "files": {path: files.described(file) for path, file in self.files.items()},
            "apps": {name: each.found | {"changed_environment": {}} for name, each in self.apps.items()},
            "supervisor": self.base["supervisor"] | {"unverified": [], "descriptors": None},
            "services": {name: {"active": True, "enabled": True} for name in ("supervisor", paths.WATCHDOG)},
            "unfinished": self.unfinished,
            "deployed_at": {},
            "unmanaged": {name: [] for name in self.apps},
            "systemd": False,
            "unit_stale": False,
        }

    def make(self, app):
        self.files |= {file["path"]: file for file in app_files(app, self.manifests().get(app["name"]))}
        return outcome(RunState.DONE)

    def site(self, name="shop", **keys):
        app = self.apps[name] = self.resolved(**{"name": name, "path": f"/srv/{name}/current", **SHOP, **keys})
        settings = read_settings({"queue_workers_apps": []})
        self.make(provisioning._provision(app, [], self.survey(), settings))

    def do(self, *commands):
        """Each is a verb, with a name if it is narrowed."""
        for verb, *only in map(str.split, commands):
            if verb == "site":
                self.site()
            else:
                plan, _ = control.control(Verb(verb), {"only": only})
                assert not plan.refused

    @property
    def shop(self):
        return self.manifests()["shop"]

    def states(self, app="shop"):
        return " ".join(spec["state"] for spec in self.manifests()[app]["programs"].values())

    def size(self, program="shop-a"):
        return [self.shop["programs"][program][key] for key in ("processes", "max_processes", "groups")]


@pytest.fixture
def host(resolved, seen, monkeypatch):
    host, clock = Host(resolved, seen), itertools.count(1000)
    monkeypatch.setattr(time, "time", lambda: next(clock))
    monkeypatch.setattr(files, "manifests", host.manifests)
    monkeypatch.setattr(files, "manifest", lambda app: host.manifests().get(app))
    monkeypatch.setattr(files, "read", lambda path: host.files.get(path))
    monkeypatch.setattr(installed, "survey", host.survey)
    monkeypatch.setattr(resources, "available_memory", lambda: 1400 << 20)
    monkeypatch.setattr(resources, "memory", lambda: 4000)
    monkeypatch.setattr(installed, "script", lambda name: "")
    monkeypatch.setattr(
        control.detach, "start_and_follow", lambda run, change, *_: [host.make(app) for app in change["apps"]][-1]
    )
    host.site()
    return host


@pytest.mark.parametrize(
    ("commands", "states", "drained"),
    [
        ("drain, site, deploy, restart, start", "drained drained drained", True),
        ("drain, drain, site, resume", "running running running", False),
        ("stop shop-a, pause shop-b, drain, site", "stopped paused drained", True),
        ("stop shop-a, pause shop-b, drain, site, resume", "stopped paused running", False),
        ("stop shop-a, pause shop-b, drain, resume, resume", "stopped running running", False),
        ("drain, pause, site, deploy, resume", "drained drained drained", True),
        ("drain, pause, resume, resume", "running running running", False),
        ("drain, stop shop-a, resume", "stopped running running", False),
        ("stop, drain, start", "drained drained drained", True),
        ("drain, resume shop-a", "drained drained drained", True),
    ],
)
def test_what_holds(host, commands, states, drained):
    host.do(*commands.split(", "))
    assert (host.states(), host.shop["drained"] is not None) == (states, drained)
    for name, spec in host.shop["programs"].items():
        assert ("\nautostart=true\n" in host.files[paths.program_file(name)]["text"]) == (spec["state"] == "running")


def test_a_caller_who_may_not_drain_cannot_end_a_drain(host):
    host.do("drain")
    plan, _ = control.control(Verb.RESUME, {"keep_drain": True})
    assert host.states() == "drained drained drained"
    assert "shop is drained" in plan.notes[0]


def test_a_drain_takes_no_single_program(host):
    with pytest.raises(StokerError, match="Name shop, or pause the program"):
        host.do("drain shop-a")


def test_an_app_with_no_program_is_drained_too_and_each_drain_waits(host):
    host.site("blog", workers=[], daemons=[])
    first, second = (control.control(Verb.DRAIN, {"only": ["blog"]})[0] for _ in range(2))
    assert (first.pending.steps, second.pending.steps, second.has_work) == (["drain blog"], [], True)


@pytest.mark.parametrize(("only", "state"), [("", "drained"), ("shop", "running")])
def test_a_new_app_shares_a_drain_of_the_whole_host(host, only, state):
    host.site("blog")
    host.do(f"drain {only}")
    host.site("wiki")
    assert set(host.states("wiki").split()) == {state}


def test_a_renamed_app_stays_drained(host):
    host.site("blog")
    host.do("drain shop")
    host.site("store", path="/srv/shop/current")
    assert host.states("store") == "drained drained drained"


def test_a_hold_keeps_its_age(host):
    host.do("pause", "drain")
    before = host.shop
    host.do("drain", "pause", "site", "restart")
    host.site(workers=[{"name": "renamed"}])
    late = before["drained"] + 12 * 3600
    assert [(each.state, each.names) for each in long_holds(host.shop, late - 1)] == [("paused", ["shop-renamed"])]
    assert [each.since for each in long_holds(host.shop, late)] == [before["drained"], before["held_since"]["shop-a"]]


def test_going_back_to_an_older_config_keeps_a_later_drain_or_its_end(host):
    old = host.shop
    host.site(workers=[{"name": "a"}])
    host.do("stop shop-a", "drain")
    back = with_later_holds(old, host.shop)
    assert [spec["state"] for spec in back["programs"].values()] == ["stopped", "drained", "drained"]
    assert (back["drained"], back["held_since"]) == (host.shop["drained"], host.shop["held_since"])
    host.do("resume")
    assert with_later_holds(back, host.shop)["programs"]["shop-b"]["state"] == "running"


def test_a_scale_and_its_end_leave_the_first_group_as_it_is(host):
    section = host.files[paths.program_file("shop-a")]
    scale.scale("shop-a", 5, 60)
    host.do("deploy")
    assert host.size() == [5, 5, [2, 3]]
    scale.end_expired("shop")
    assert host.size() == [5, 5, [2, 3]]
    scale.scale("shop-a", 1, 1)
    assert host.size() == [1, 1, [2]]
    scale.end_expired("shop")
    assert (host.size(), host.shop["scaled"]) == ([2, 2, [2]], {})
    assert host.files[paths.program_file("shop-a")] == section


def test_an_elastic_program_has_one_size_meanwhile(host):
    host.site(workers=[{"name": "a", "processes": 1, "max_processes": 4}])
    scale.scale("shop-a", 2, 1)
    assert host.size() == [2, 2, [4]]
    scale.end_expired("shop")
    assert host.size() == [1, 4, [4]]


def test_site_ends_a_scale_and_resizes_no_group(host):
    scale.scale("shop-a", 5, None)
    [note] = provisioning.notes_on_holds(host.survey(), host.apps["shop"])
    assert note.startswith("shop-a was scaled to 5")
    host.site(workers=[{"name": "a", "processes": 4}])
    assert (host.size(), host.shop["scaled"]) == ([4, 4, [2, 3]], {})


def test_a_scale_to_nothing_outlasts_a_deploy_and_a_scale_starts_nothing_that_is_held(host):
    scale.scale("shop-a", 0, 1)
    host.do("deploy", "stop shop-b")
    assert host.states() == "off stopped running"
    host.do("drain")
    scale.scale("shop-b", 3, None)
    scale.end_expired("shop")
    assert host.states() == "drained stopped drained"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("shop-aa", 1, None), "Did you mean 'shop-a'"),
        (("shop", 1, None), "The programs are: shop-a, shop-b"),
        (("blog-horizon", 1, None), "sizes itself"),
        (("shop-a", -1, None), "from 0 to"),
        (("shop-a", 4000, None), "the limit is 4000 on a host"),
        (("shop-a", 400, None), "room for 7 processes of 128 MB"),
        (("shop-a", 1, 0), "lasts from 1 s"),
        (("shop-a", 1, float("nan")), "lasts from 1 s"),
    ],
)
def test_a_bad_scale_changes_nothing(host, arguments, words):
    host.site("blog", horizon=True, workers=[])
    before = dict(host.files)
    with pytest.raises(StokerError, match=words):
        scale.scale(*arguments)
    assert host.files == before


def test_memory_is_counted_by_what_the_workers_take_and_never_keeps_a_program_from_shrinking(host, monkeypatch):
    host.base["supervisor"]["processes"] = [{"group": "shop-a", "name": "shop-a_00", "state": "RUNNING", "pid": 7}]
    monkeypatch.setattr(scale.Observer, "activity", lambda *_: {"memory": 50 << 20, "uptime": 60})
    with pytest.raises(StokerError, match="room for 21 processes of 50 MB"):
        scale.scale("shop-a", 22, None)
    scale.scale("shop-a", 21, None)
    monkeypatch.setattr(resources, "available_memory", lambda: 0)
    scale.scale("shop-a", 20, None)
    assert host.size()[0] == 20


def test_a_scale_waits_for_an_interrupted_change(host):
    host.unfinished.append("shop")
    with pytest.raises(StokerError, match="Let site finish it"):
        scale.scale("shop-a", 3, None)


def test_a_size_that_validation_refuses_is_refused_and_a_smaller_one_never_is(host):
    sqlite = {"file": "/srv/shop/db.sqlite", "honours_mode": False, "connection": "sqlite"}
    connection = {"driver": "database", "queue": "default", "retry_after": 90, "store": "a", "sqlite": sqlite}
    host.site(workers=[{"name": "a", "processes": 1}], guard=False, boot={"connections": {"redis": connection}})
    plan, _ = scale.scale("shop-a", 2, None)
    assert [each.id for each in plan.findings if each.severity == "error"] == ["sqlite-locking"]
    assert host.size() == [1, 1, [1]]
    host.site(workers=[{"name": "a", "processes": 3}], guard=False, boot={"connections": {"redis": connection}})
    scale.scale("shop-a", 2, None)
    assert host.size() == [2, 2, [3]]


def test_a_host_serves_only_what_is_wanted_and_runs(host):
    host.site(workers=[{"name": name, "queue": name} for name in "abc"], scheduler=True)
    host.base["supervisor"]["processes"] = [{"group": f"shop-{name}", "state": "RUNNING", "pid": 7} for name in "ab"]
    host.do("pause shop-b")
    [shop] = serving.serving({"apps": ["shop", "elsewhere"]}).values()
    assert (list(shop["queues"]), shop["scheduler"]) == (["redis:a"], True)
    host.do("drain")
    assert [serving.serving({})["shop"][key] for key in ("queues", "scheduler")] == [{}, False]
