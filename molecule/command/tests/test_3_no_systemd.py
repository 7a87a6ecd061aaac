from harness.command import Command

FILES = ("/usr/local/bin/queue-workers", "/usr/local/share/bash-completion/completions/queue-workers")


def test_it_works_on_the_oldest_python_with_no_systemd_and_uninstall_removes_it(new_server):
    server = new_server("bookworm", systemd=False)
    server.deploy("shop")
    app = {"name": "shop", "path": "/srv/shop/current", "scheduler": False, "workers": {"processes": 1}}
    app["follow_deploys"] = False  # so that only the command restarts it
    server.play("site.yml", variables := {"queue_workers_apps": [app]}).ok()
    server.wait_for(lambda: server.exists("/run/queue-workers.sock"))
    owner = Command(server, "shop")
    assert owner("restart shop").stdout.endswith("restarted: shop-worker.\n")
    assert owner.json("status")["healthy"]
    assert "neither" in Command(server, "nobody")("status", rc=1).stderr
    assert "shop succeeded: restart shop" in owner("logs shop").stdout

    following = owner.start("logs shop -f")
    following.wait_for("shop.commands")
    server.play("stoker.laravel.uninstall", variables).ok()
    assert following.wait() == 1
    assert [path for path in (*FILES, "/run/queue-workers.sock") if server.exists(path)] == []
    server.wait_for(lambda: not server.sh("pgrep -f 'queue_[w]orkers'", check=False).stdout)
