import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.module_utils.inspect.assess import assess
from plugins.module_utils.model.ownership import marked
from plugins.module_utils.model.tallies import Tallies, nothing_measured
from plugins.module_utils.watchdog import metrics
from plugins.plugin_utils.variables.options import ROOT
from readings import attempt

ALERTS = ROOT / "roles/queue_status/files/alerts.yml"
DASHBOARD = ALERTS.with_name("dashboard.json")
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
        f"process_at_zero{{{process}}} 0",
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


@pytest.fixture
def output(resolved, seen):
    """The exposition at a minute, in each of which 60 jobs succeed, and 6 of another class time out."""

    def at(minute, job="Export"):
        tallies = Tallies()
        for _ in range(minute + 1):
            tallies.add(attempt(job=job, time=9990, count=60, seconds=0.05, wait=2))
            tallies.add(attempt("timed-out", job="Slow", time=9990, count=6, given_up=True, seconds=4000, wait=None))
        measured = nothing_measured() | json.loads(json.dumps(tallies.measured(tallies.slowest(10_000), 10_000)))
        shop = resolved(found={"measured": measured})
        return metrics.exposition(assess(seen(shop), shop), measured["counters"], minute * 60)

    return at


def samples(text):
    return dict(line.rsplit(" ", 1) for line in text.split("\n") if line.startswith("laravel"))


def test_counters_and_histograms(output):
    text = output(1)
    promtool("check", "metrics", text=text)
    queue = 'app="shop",connection="redis",queue="default"'
    expected = {
        f'attempts_total{{{queue},outcome="succeeded"}}': "120",
        f'attempts_total{{{queue},outcome="died"}}': "0",
        'class_attempts_total{app="shop",job_class="Slow",outcome="timed-out"}': "12",
        f'job_run_seconds_bucket{{{queue},le="0.01"}}': "0",
        f'job_run_seconds_bucket{{{queue},le="0.05"}}': "120",
        f'job_run_seconds_bucket{{{queue},le="3600"}}': "120",
        f'job_run_seconds_bucket{{{queue},le="+Inf"}}': "132",
        f"job_run_seconds_sum{{{queue}}}": "48006.0",
        f"job_wait_seconds_count{{{queue}}}": "120",
        'job_longest_seconds{app="shop",job_class="Export"}': "0.05",
    }
    assert {name: samples(text).get(metrics.PREFIX + name) for name in expected} == expected


def test_no_control_character_is_raw_in_a_label(output):
    text = output(0, job="a\r\x1b\x00\u2028\udc80\né")
    assert r'job_class="a\\r\\x1b\\x00\\u2028\\udc80\né"' in text
    assert text.replace("\n", "").isprintable()
    promtool("check", "metrics", text=text)


def test_labels_are_bounded(resolved, seen):
    tallies, shop = Tallies(), resolved()
    for number in range(500):
        tallies.add(attempt(job=f"Job{number}", queue=f"redis:q{number}"))
    text = metrics.exposition(assess(seen(shop), shop), tallies.measured([], 0)["counters"], 0)
    assert 'attempts_total{app="shop",connection="other",queue="other",outcome="succeeded"} 470\n' in text
    assert (text.count("queue_attempts_total{"), text.count("class_attempts_total{")) == (31 * 5, 101 * 5)


# The sum of each query's series, for two hosts that share the queue.
PANELS = {
    "Healthy": [0],
    "Age of the oldest check": [0],
    "Failed jobs": [3],
    "Findings": [2],
    "Failing classes": [1],
    "Attempts by outcome": [2.2],
    "Failed, timed-out and dead attempts by class": [0.2],
    "Wait": [1.75, 2.425],
    "Run time": [0.032, 3600],
    "Jobs in the queue": [4],
    "Oldest job": [70],
    "Running processes": [2],
    "Memory": [80 << 20],
    "Longest run, as a share of its timeout": [0.05 / 60],
}


def test_each_query_of_the_dashboard_and_the_rules_on_classes_against_real_output(output, tmp_path):
    minutes, dashboard = [samples(output(minute)) for minute in range(11)], json.loads(DASHBOARD.read_text())
    series = [
        {"series": name.replace("{", f'{{instance="{host}",', 1), "values": " ".join(m.get(name, "_") for m in minutes)}
        for name in minutes[-1]
        for host in ("web1", "web2")
    ]
    [listed] = re.findall(r"label_values\((\w+), app\)", json.dumps(dashboard["templating"]))
    queries = {f'count({listed}{{app="shop"}})': 2}
    for panel in dashboard["panels"]:
        for target, value in zip(panel["targets"], PANELS[panel["title"]], strict=True):
            query = target["expr"].replace("$app", "shop").replace("$__rate_interval", "4m")
            labels = re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))
            queries[f"sum({query})"] = value
            assert all(re.search(rf"by \([^)]*\b{each}\b", query) for each in labels), panel["title"]
    for name in ("LaravelQueueClassFailing", "LaravelQueueAttemptsCutShort"):
        queries[f'count(ALERTS{{alertname="{name}", alertstate="firing"}})'] = 1
        queries[f'count(ALERTS{{alertname="{name}", job_class="Slow"}})'] = 1
    checks = [
        {"expr": f"abs({query} - {value}) < bool 1e-6", "eval_time": "10m", "exp_samples": [{"value": 1}]}
        for query, value in queries.items()
    ]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": checks}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yml")
