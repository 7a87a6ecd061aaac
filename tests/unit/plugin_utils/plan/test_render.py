"""Rendered programs, read back by Supervisor's own parser."""

import getpass
import re
import shlex
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from supervisor.options import ServerOptions

from plugins.module_utils.model import paths
from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.model.manifest import read_manifest
from plugins.module_utils.model.ownership import shown
from plugins.module_utils.model.program_conf import UPDATED_KEYS, edited, with_spares
from plugins.module_utils.rules.resolve import resolve
from plugins.plugin_utils.plan import provisioning
from plugins.plugin_utils.plan.render import program_files
from plugins.plugin_utils.variables.settings import read_settings

PIECES = [*"ab é€%;#,'\"\\=$()[]{}:*\u00a0", " #", " ;", "%s", "%(here)s", "%(ENV_HOME)s", "{{ 1 }}"]
awkward = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
seeded = settings(derandomize=True, max_examples=200, deadline=None, database=None)


def resolved(**keys):
    app = {"name": "shop", "path": "/srv/shop/current", "user": getpass.getuser(), **keys}
    return resolve(read_settings({"queue_workers_apps": [app]}).apps[0], None, 5)


def text_of(shop):
    [spec] = provisioning.manifest_of(shop, {}, read_settings({"queue_workers_apps": []}))["programs"].values()
    return program_files(shop.app, spec)[0]["text"]


def parsed(shop, folder):
    Path(shop.app["log_dir"]).mkdir(exist_ok=True)
    Path(folder, "program.conf").write_text(text_of(shop), encoding="utf-8")
    Path(folder, "main").write_text("[supervisord]\n[include]\nfiles=*.conf\n")
    options = ServerOptions()
    options.realize(["-c", f"{folder}/main"])
    return options.process_group_configs[0].process_configs


def test_every_option_of_a_worker(tmp_path):
    worker = {"connection": "redis", "queue": ["high", "low"], "processes": 3, "timeout": 900, "retry_after": 960}
    worker |= {"tries": 0, "backoff": [1, 5], "sleep": 0.5, "max_jobs": 9, "memory": 256, "rest": 2}
    worker |= {"force": True, "json": True}
    processes = parsed(resolved(php="php8.4", workers=[worker], log_dir=str(tmp_path)), tmp_path)
    first = processes[0]
    assert first.command == (
        f"{paths.LAUNCHER} --app=shop --format=3 --stop-wait=990 --margin=5 --guard "
        "/usr/bin/php8.4 /srv/shop/current/artisan queue:work redis --queue=high,low --timeout=900 "
        "--tries=0 --backoff=1,5 --sleep=0.5 --max-time=3600 --max-jobs=9 --memory=256 --rest=2 --force --json"
    )
    assert (first.stopsignal, first.stopwaitsecs) == (signal.SIGWINCH, 990)
    assert (first.stopasgroup, first.killasgroup, first.directory) == (True, True, "/srv/shop/current")
    assert [process.stdout_logfile for process in processes] == [f"{tmp_path}/shop-worker_0{n}.log" for n in range(3)]
    assert (first.stdout_logfile_maxbytes, first.stdout_logfile_backups) == (20 * 1024 * 1024, 5)


def test_horizon_is_one_process(tmp_path):
    [process] = parsed(resolved(horizon={"timeout": 300, "retry_after": 330}, log_dir=str(tmp_path)), tmp_path)
    options = "--app=shop --format=3 --stop-wait=360 --margin=5 --guard"
    assert process.command == f"{paths.LAUNCHER} {options} /usr/bin/php /srv/shop/current/artisan horizon"
    assert process.stopwaitsecs == 360


@seeded
@given(awkward)
@example("")
@example("a #b ;c %(here)s")
@example('say "é", then \\n')
def test_an_environment_value_arrives_intact_or_is_refused_by_name(value):
    with tempfile.TemporaryDirectory() as folder:
        try:
            shop = resolved(environment={"A": value, "B": "s3cond"}, log_dir=folder)
        except StokerError as error:
            assert "environment cannot be used: A " in str(error)
            assert "'" in value or '"' in value
            return
        environment = parsed(shop, folder)[0].environment
    assert (environment["A"], environment["B"]) == (value, "s3cond")
    assert "s3cond" not in shown("x.conf", text_of(shop))


@seeded
@given(awkward, awkward)
@example("a #b ;c %(here)s", "it's 100% é")
def test_paths_and_queues_arrive_intact(name, queue):
    assume("\\" not in name + queue and "," not in queue)
    with tempfile.TemporaryDirectory() as folder:
        shop = resolved(path=f"/srv/{name}x", log_dir=f"{folder}/{name}x", workers={"queue": f"q{queue}q"})
        process = parsed(shop, folder)[0]
    assert shlex.split(process.command)[7:10] == [f"/srv/{name}x/artisan", "queue:work", f"--queue=q{queue}q"]
    assert (process.directory, process.stdout_logfile) == (f"/srv/{name}x", f"{folder}/{name}x/shop-worker_00.log")


FROZEN = Path(__file__).parents[2] / "module_utils/model"


@pytest.mark.parametrize(
    ("old", "name"), [(1, "shop-worker"), (1, "shop-horizon"), (2, "shop-worker"), (2, "shop-clock")]
)
@pytest.mark.parametrize("update", [{"state": "paused"}, {"state": "running", "stopwaitsecs": 333, "guard": True}])
def test_an_edit_of_an_old_section_is_what_the_template_gives(old, name, update):
    def text(path):
        file = FROZEN / f"format-{old}" / Path(path).name
        return file.read_text() if file.exists() else None

    manifest, path = read_manifest(text("shop.json"), text), paths.program_file(name)
    spec = manifest["programs"][name] | update
    spec["groups"].append(3)
    installed = {"path": path, "text": text(path), "mode": 0o640, "owner": "root"}
    assert with_spares(edited(installed, spec), spec) == program_files(manifest["app"], spec)


@seeded
@given(awkward)
def test_an_edit_keeps_awkward_values_as_the_template_writes_them(word):
    assume("\\" not in word and "," not in word)
    own = {"queue": f"q{word}q", "umask": "002", "supervisor_options": {"startsecs": 4, "priority": 5}}
    shop = resolved(path=f"/srv/{word}x", environment={"A": "a\\1 \\g<0> %"}, workers=own)
    [spec] = provisioning.manifest_of(shop, {}, read_settings({"queue_workers_apps": []}))["programs"].values()
    after = spec | {"state": "stopped", "stopwaitsecs": 7, "guard": False}
    assert [edited(program_files(shop.app, spec)[0], after)] == program_files(shop.app, after)


def test_a_spare_group_holds_the_further_slots(tmp_path):
    shop = resolved(log_dir=str(tmp_path))
    [spec] = provisioning.manifest_of(shop, {}, read_settings({"queue_workers_apps": []}))["programs"].values()
    for file in program_files(shop.app, spec | {"groups": [2, 1]}):
        (tmp_path / Path(file["path"]).name).write_text(file["text"])
    (tmp_path / "main").write_text("[supervisord]\n[include]\nfiles=*.conf\n")
    options = ServerOptions()
    options.realize(["-c", f"{tmp_path}/main"])
    names = [process.name for group in options.process_group_configs for process in group.process_configs]
    assert names == ["shop-worker_00", "shop-worker_01", "shop-worker@2_02"]


def test_an_edit_undoes_what_was_changed_by_hand_in_the_keys_that_safety_rests_on():
    shop = resolved()
    [spec] = provisioning.manifest_of(shop, {}, read_settings({"queue_workers_apps": []}))["programs"].values()
    [file] = program_files(shop.app, spec)
    keys = "|".join(UPDATED_KEYS)
    assert {"user", "stopsignal", "stopasgroup"} <= set(UPDATED_KEYS)
    assert edited({**file, "text": re.sub(rf"(?m)^({keys})=.*", r"\1 = 0", file["text"])}, spec) == file
    twice = edited({**file, "text": file["text"] + "USER: root\n"}, spec)
    assert twice == file
