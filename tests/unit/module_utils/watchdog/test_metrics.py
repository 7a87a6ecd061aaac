import re
import shutil
import subprocess
import sys
from pathlib import Path

from plugins.module_utils.inspect.assess import assess
from plugins.module_utils.model.ownership import marked
from plugins.module_utils.watchdog import metrics
from plugins.plugin_utils.variables.options import ROOT

ALERTS = ROOT / "roles/queue_status/files/alerts.yml"
ODD = 'a "b" {c}'


def promtool(*arguments, text=None):
    program = shutil.which("promtool") or Path(sys.executable).with_name("promtool")
    done = subprocess.run([program, *arguments], input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_exposition(resolved, seen):
    shop = resolved({"queues": {f"redis:{ODD}": {"size": 7, "oldest": None, "paused": True}}}, workers=[{"queue": ODD}])
    text = metrics.exposition(assess(seen(shop), shop), shop.measured["counters"], 1700000000)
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
        f"polled{{{queue}}} 1",
    ]
    promtool("check", "metrics", text=marked("/x/queue-workers-shop.prom", text)["text"])


def test_alert_rules():
    assert set(re.findall(r"laravel_queue_(\w+)", ALERTS.read_text())) <= set(metrics.HELP)
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", Path(__file__).with_name("alert_cases.yml"))
