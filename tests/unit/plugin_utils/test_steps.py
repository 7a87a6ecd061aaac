"""What the hosts of a run learn of each other. With no inspection, validate opens no connection."""

import json

from harness.paths import TOOLS
from harness.playbook import Run
from plugins.module_utils.model.ownership import digest


def test_hosts_that_share_a_heartbeat_url_are_warned_of_and_no_result_gives_it_away(tmp_path):
    urls = {name: f"http://127.0.0.1/s3cret-{key}" for name, key in (("web1", "a"), ("web2", "a"), ("web3", "b"))}
    hosts = {name: {"queue_workers_heartbeat_url": url} for name, url in urls.items()}
    shared = {"queue_workers_apps": [{"name": "shop", "path": "/srv/shop"}], "queue_workers_inspect": False}
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    command = [
        TOOLS / "ansible-playbook",
        "-i",
        tmp_path / "hosts.json",
        "-c",
        "local",
        "stoker.laravel.validate",
        "-vvv",
    ]
    output = Run(command, tmp_path / "output").wait().ok().output
    assert output.count("several hosts have the same heartbeat URL: web1, web2.") == 2
    assert "web3: 1 warning" not in output
    assert ("s3cret" in output, digest(urls["web1"])[:8] in output) == (False, False)
