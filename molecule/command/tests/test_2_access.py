"""Each guard, as a stranger and as another app's user."""

import json

import pytest

from harness import wait_for
from harness.command import Command

UUID = "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"
OF_AN_APP = ("status shop", "logs shop-worker -f", "validate shop", "restart shop", "pause shop-worker", "resume shop")
OF_AN_APP += ("jobs shop", f"job shop {UUID}", "failed shop", "retry shop all")
OF_ROOT = ("scale blog-worker 2", "silence blog --for 1h", "drain", "resume")
CALLER = """
import json, socket, sys
def call(data=b""):
    channel = socket.socket(socket.AF_UNIX)
    channel.connect("/run/queue-workers.sock")
    try:
        channel.sendall(data)
    except OSError:
        pass
    return channel
def answer(channel):
    said = []
    for message in map(json.loads, channel.makefile("rb")):
        said += message.get("err", []) + message.get("out", [])
        if "exit" in message:
            return [message["exit"], " ".join(said)]
def request(*words, **more):
    return json.dumps({"words": words, "folder": "/", "rows": 24, **more}).encode() + b"\\n"
"""


def as_a_program(server, user, code):
    """What a caller that is not the command gets."""
    return json.loads(server.sh("python3 -", user=user, stdin=f"{CALLER}{code}".encode()).stdout)


def pids(server):
    return {name: process.pid for name, process in server.processes().items()}


@pytest.mark.parametrize(
    ("user", "own", "roots"),
    [("nobody", "Your account is neither", "Your account is neither"), ("blog", "No app or program", "Only root may")],
)
def test_no_verb_reaches_anothers_app(server, user, own, roots):
    before, command = pids(server), Command(server, user)
    for line, refusal in [*((line, own) for line in OF_AN_APP), *((line, roots) for line in OF_ROOT)]:
        done = command(line, rc=1)
        assert (done.stdout, done.stderr.startswith(refusal)) == ("", True), line
    assert pids(server) == before


def test_anothers_app_is_like_one_that_does_not_exist(server):
    blog = Command(server, "blog")
    assert blog("status shop", rc=1).stderr == blog("status shoq", rc=1).stderr.replace("shoq", "shop")
    assert "shop" not in blog("status --json").stdout
    wait_for(lambda: "blog was refused: restart shop" in server.sh("journalctl -t queue-workers").stdout)


def test_a_fault_of_the_host_is_told_without_its_details(server, root):
    server.write("/etc/supervisor/conf.d/payroll.conf", "[program:payroll]\ncommand=/bin/true\nuser=no-such-payroll\n")
    try:
        assert "payroll" in root("status blog", rc=1).stdout
        for line in ("status", "status --json", "restart blog", "validate blog --json"):
            done = Command(server, "blog")(line, rc=1)
            assert "supervisor-config" in done.stdout
            assert "payroll" not in done.stdout + done.stderr
        assert "payroll" not in str(Command(server, "blog")("pause blog", rc=1))
    finally:
        server.sh("rm /etc/supervisor/conf.d/payroll.conf")


def test_validate_tells_nothing_of_a_closed_folder_and_boots_as_the_apps_user(server, operator):
    blog = Command(server, "blog")
    server.sh("mkdir -p /root/there; touch /root/there/artisan; ln -s /root/there /tmp/link")
    answers = {blog(f"validate blog {path}", rc=1).stderr.replace(path, "") for path in ("/root/there", "/root/not")}
    assert answers == {blog("validate blog /tmp/link", rc=1).stderr.replace("/tmp/link", "")}
    assert "only a release under /srv/shop" in operator("validate shop /srv/blog/current", rc=1).stderr

    tells = {"routes/console.php": "<?php touch('/tmp/booted-as-' . posix_geteuid());"}
    release = server.deploy("shop", files=tells, activate=False)
    server.write("/etc/cron.d/by-hand", "0 0 31 2 * blog php /srv/shop/current/artisan queue:work --env=other\n")
    operator(f"validate shop {release}")
    assert server.sh("rm /etc/cron.d/by-hand; stat -c %U /tmp/booted-as-*").stdout == "shop\n"


@pytest.mark.parametrize("user", ["nobody", "blog"])
def test_a_bad_request_is_refused_and_delays_nobody(server, user):
    code = """
slow = call(b'{"words": ["sta')
bad = [b"\\xff\\x00\\n", b"[" * 60000 + b"\\n", b"x" * (8 << 20), request("drain", uid=0, user="root")]
print(json.dumps([*(answer(call(data)) for data in bad), answer(slow)]))
"""
    answers = as_a_program(server, user, code)
    wanted = ["malformed", "malformed", "over the limit", "Only root", "took over"]
    for (status, said), words in zip(answers, wanted if user == "blog" else ["neither"] * 5, strict=True):
        assert (status, words in said) == (1, True), said


def test_one_accounts_flood_leaves_room_for_the_others(server, owner):
    code = """
import os
held = [call(request("logs", "blog", "-f", "-n0")) for _ in range(16)]
print(json.dumps([answer(call(request("status"))) for _ in range(200)][-1]), flush=True)
if not os.fork():
    os.closerange(0, 3)
    import time
    while not os.path.exists("/tmp/enough"):
        time.sleep(0.2)
"""
    serving = "pgrep -cf 'command.[l]istener'"
    wait_for(lambda: int(server.sh(serving, check=False).stdout) <= 1, what="the end of earlier commands")
    assert "already runs 16 commands" in as_a_program(server, "blog", code)[1]
    try:
        assert "shop-worker_00" in owner("status", rc=None).stdout
    finally:
        server.sh("touch /tmp/enough")
    wait_for(lambda: Command(server, "blog")("status", rc=None).stdout)


def test_root_needs_no_watchdog(server, root, owner):
    server.sh("systemctl stop queue-workers-watchdog")
    assert "only root's commands work" in owner("restart shop", rc=1).stderr
    assert "[service-down]" in root("status shop", rc=1).stdout
    before = pids(server)
    root("restart shop")
    assert pids(server)["shop-worker:shop-worker_00"] != before["shop-worker:shop-worker_00"]
    wait_for(lambda: owner("logs shop", rc=None).stdout)  # that has started the watchdog, too
