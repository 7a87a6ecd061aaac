"""What a real run prints. With no inspection, validate opens no connection."""

import json

import pytest

from harness.paths import TOOLS
from harness.playbook import Run


@pytest.fixture
def validate(tmp_path):
    def run(**workers):
        apps = [{"name": name, "path": f"/srv/{name}", "workers": own} for name, own in workers.items()]
        shared = {"queue_workers_apps": apps, "queue_workers_inspect": False}
        (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"web1": {}}, "vars": shared}}))
        command = [TOOLS / "ansible-playbook", "-i", tmp_path / "hosts.json", "-c", "local", "stoker.laravel.validate"]
        return Run(command, tmp_path / "output").wait()

    return run


def worker(name, timeout=60):
    return {"name": name, "queue": name, "timeout": timeout, "retry_after": 90}


def test_apps_with_nothing_wrong_take_a_line_each(validate):
    output = validate(shop=[worker("a"), worker("b"), worker("c", 30)], blog=[worker("a")]).ok().output
    assert "web1:\n  shop-a and 1 more: 60 < 90 < 120; shop-c: 30 < 90 < 120\n  blog-a: 60 < 90 < 120\n" in output
    assert "worker setting" not in output


def test_a_refusal_is_followed_only_by_ansibles_own_two_lines(validate):
    result = validate(shop=[worker("a", 90)])
    after = result.output.partition("[timeout-retry-after]\n")[2].partition("PLAY RECAP")[0].strip().splitlines()
    assert (result.rc, [line.split(":")[0] for line in after]) == (2, ["[ERROR]", "fatal"])
