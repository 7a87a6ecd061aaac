import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.module_utils import layout
from plugins.module_utils.health import layout as places
from plugins.module_utils.health import metrics
from plugins.module_utils.health.assess import assess
from plugins.module_utils.server.files import described
from plugins.plugin_utils import exporting, planning
from plugins.plugin_utils.options import ROOT

ALERTS = ROOT / "roles/queue_status/files/alerts.yml"
ODD = 'a "b" {c}'


def promtool(*arguments, text=None):
    program = shutil.which("promtool") or Path(sys.executable).with_name("promtool")
    done = subprocess.run([program, *arguments], input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_exposition(subject, seen):
    shop = subject({"queues": {f"redis:{ODD}": {"size": 7, "oldest": None, "paused": True}}}, workers=[{"queue": ODD}])
    text = metrics.exposition(assess(seen(shop), shop), 1700000000)
    process = 'app="shop",program="shop-worker",process="shop-worker_00"'
    queue = r'app="shop",connection="redis",queue="a \"b\" {c}"'
    assert re.findall(r"^laravel_queue_(.*)", text, re.M) == [
        'check_timestamp_seconds{app="shop"} 1700000000',
        'healthy{app="shop"} 0',
        'finding{app="shop",id="queue-paused",severity="error",where="shop"} 1',
        'app_failed_jobs{app="shop"} 3',
        f"process_up{{{process}}} 1",
        f"process_wanted{{{process}}} 1",
        f"process_uptime_seconds{{{process}}} 3700",
        f"process_memory_bytes{{{process}}} 41943040",
        f"process_flapping{{{process}}} 0",
        f"process_old_release{{{process}}} 0",
        f"jobs{{{queue}}} 7",
        f"paused{{{queue}}} 1",
        f"failed_jobs{{{queue}}} 0",
    ]
    promtool("check", "metrics", text=places.marked("/x/queue-workers-shop.prom", text))


def test_alert_rules():
    assert set(re.findall(r"laravel_queue_(\w+)", ALERTS.read_text())) <= set(metrics.HELP)
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", Path(__file__).with_name("alert_cases.yml"))


def site(files, app, folder, leaving=False):
    """The files of a server after a run for one app, and after the checks have run there."""
    own = {"path": layout.manifest_file(app), "text": "{}", "mode": 0o600, "owner": "root"}
    change = planning.change_of([{**planning.app_change(app), "whole": True, "files": [] if leaving else [own]}])
    change = exporting.with_metrics(change, {"files": files}, folder, 20)
    kept = {path: file for path, file in files.items() if path not in change["remove"] and file["app"] != app}
    kept |= {file["path"]: described(file) for file in [*change["files"], *change["apps"][0]["files"]]}
    for output, _ in places.targets(kept).values():
        kept[output] = described({**own, "path": output, "text": places.marked(output, "")})
    return kept


@pytest.mark.parametrize(
    ("runs", "outputs"),
    [
        ([("a", None)], []),
        ([("a", "/m")], ["/m/queue-workers-a.prom"]),
        ([("a", "/m"), ("b", None)], ["/m/queue-workers-a.prom"]),
        ([("a", "/m"), ("b", "/n"), ("a", None)], ["/n/queue-workers-b.prom"]),
        ([("a", "/m"), ("a", "/n")], ["/n/queue-workers-a.prom"]),
        ([("a", "/m"), ("b", "/m"), ("a", None), ("b", None)], []),
        ([("a", "/m"), ("a", "/m", True)], []),
    ],
)
def test_each_app_switches_its_own_metrics(runs, outputs):
    files = {}
    for run in runs:
        files = site(files, *run)
    assert [path for path in files if path.endswith(".prom")] == outputs
    assert (places.CRON_FILE in files) == (places.SCRIPT in files) == bool(outputs)
    assert all(file["ours"] for file in files.values())


def test_the_shipped_code_runs_without_ansible(tmp_path):
    change = planning.change_of([{**planning.app_change("a"), "files": [{}]}])
    for file in exporting.with_metrics(change, {"files": {}}, "/m", 20)["files"]:
        path = tmp_path / file["path"].lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file["text"])
    command = [sys.executable, "-S", "-E", "-c", f"import {places.PACKAGE}.server.exporter"]
    subprocess.run(command, cwd=tmp_path / layout.LIB.lstrip("/"), check=True)
