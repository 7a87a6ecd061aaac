"""The README's install commands, on the oldest ansible-core and the newest, and the scenario that users copy."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from harness.container import docker
from harness.paths import ROOT, TOOLS
from harness.playbook import write_inventory

OWN_PLAY = Path(__file__).with_name("own-play.yml")
SHOP = {"name": "shop", "path": "/srv/shop/current", "environment": {"TOKEN": "s3cret"}, "workers": {"processes": 1}}
ROLES = sorted(path.name for path in (ROOT / "roles").iterdir())
GALAXY = (ROOT / "galaxy.yml").read_text()
INSTALL_COMMANDS = re.findall(r"^    (ansible-galaxy .*)", (ROOT / "README.md").read_text(), re.MULTILINE)


def run(folder, *command, **variables):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))}
    env |= {"ANSIBLE_HOME": str(folder / "home"), "ANSIBLE_NOCOLOR": "1", **variables}
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def search_path(tools):
    return f"{tools}:{os.environ['PATH']}"


def python_for_2_16():
    """That ansible-core runs on no Python past 3.12."""
    for minor in (12, 11, 10):
        for python in [*Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python"), shutil.which(f"python3.{minor}")]:
            if python and subprocess.run([python, "-V"], capture_output=True, check=False).returncode == 0:
                return python
    pytest.fail("Install Python 3.10, 3.11 or 3.12 beside this one, to test with ansible-core 2.16.")


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    run(folder, TOOLS / "ansible-galaxy", "collection", "build", ROOT)
    return next(folder.glob("*.tar.gz"))


@pytest.fixture(scope="module", params=["2.16", "newest"])
def core(request):
    return request.param


@pytest.fixture(scope="module")
def tools(core, tmp_path_factory):
    """The programs of a virtual environment that has only ansible-core."""
    folder = tmp_path_factory.mktemp("core")
    python, package = (
        (python_for_2_16(), "ansible-core==2.16.*") if core == "2.16" else (sys.executable, "ansible-core")
    )
    run(folder, python, "-m", "venv", "--without-pip", "venv")
    run(folder, sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", "-q", package)
    print(run(folder, "venv/bin/ansible", "--version").splitlines()[0])
    return folder / "venv/bin"


@pytest.fixture
def clone(tmp_path):
    """A repository of the checkout as it is now, with what is not yet committed."""
    folder = tmp_path / "clone"
    for name in run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
        if name and os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    git = "git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false"
    run(folder, "sh", "-ec", f"git init -q; git add -A; {git} commit -qm Test")
    return folder


def test_the_tarball_holds_only_the_product(tarball):
    with tarfile.open(tarball) as archive:
        names = archive.getnames()
    expected = (
        "CHANGELOG.md CONTRIBUTING.md FILES.json LICENSE MANIFEST.json README.md docs meta playbooks plugins roles"
    )
    assert sorted({name.partition("/")[0] for name in names}) == expected.split()
    assert [name for name in names if "__pycache__" in name] == []


def test_the_docs_of_every_role_and_plugin(tarball, tmp_path):
    run(tmp_path, TOOLS / "ansible-galaxy", "collection", "install", tarball)
    pages = run(tmp_path, TOOLS / "ansible-doc", "-t", "role", *(f"stoker.laravel.{role}" for role in ROLES))
    assert pages.count("ENTRY POINT: *main*") == len(ROLES)
    assert "longest_job" in run(tmp_path, TOOLS / "ansible-doc", "-t", "filter", "stoker.laravel.validate_timeouts")
    assert {path.name for path in ROOT.glob("plugins/action/*.py")} <= {
        path.name for path in ROOT.glob("plugins/modules/*.py")
    }
    installed = tmp_path / "home/collections/ansible_collections/stoker/laravel"
    run(tmp_path, TOOLS / "antsibull-docs", "lint-collection-docs", "--plugin-docs", installed, PATH=search_path(TOOLS))


@pytest.mark.parametrize("source", [".tar.gz", "git+"])
def test_the_readmes_install_command_works_inside_the_clone(source, tools, clone, tmp_path):
    [command] = [command for command in INSTALL_COMMANDS if source in command]
    user = {"HOME": str(tmp_path), "ANSIBLE_HOME": str(tmp_path / ".ansible"), "PATH": search_path(tools)}

    def tasks(folder, playbook):
        return run(folder, tools / "ansible-playbook", "-i", "web1,", "--list-tasks", playbook, **user)

    assert "queue_workers :" in tasks(clone, "stoker.laravel.site")
    output = run(clone, "sh", "-ec", command, **user)
    assert "was installed successfully" in output
    assert "WARNING" not in output
    manifest = tmp_path / ".ansible/collections/ansible_collections/stoker/laravel/MANIFEST.json"
    assert f"\nversion: {json.loads(manifest.read_text())['collection_info']['version']}\n" in GALAXY
    assert run(clone, "git", "status", "--porcelain") == ""

    (clone / "roles/queue_workers/tasks/main.yml").write_text("- {name: Only in the clone, ansible.builtin.ping: {}}")
    assert "Only in the clone" in tasks(clone, "site.yml")
    elsewhere = tasks(tmp_path, "stoker.laravel.site")
    assert "queue_workers :" in elsewhere
    assert "Only in the clone" not in elsewhere


def test_every_playbook_and_the_roles(core, tools, tarball, clone, new_server, tmp_path):
    oldest = core == "2.16"
    run(tmp_path, tools / "ansible-galaxy", "collection", "install", tarball if oldest else f"git+file://{clone}")
    server = new_server("bookworm" if oldest else None)  # each core supports only the server's Python of its day
    for app in ("shop", "blog"):
        server.deploy(app)
    (tmp_path / "password").write_text("test")
    vault = ["--vault-password-file", "password"]
    (tmp_path / "secret.yml").write_text(
        run(tmp_path, tools / "ansible-vault", "encrypt_string", *vault, "--name", "token", "s3cret").partition("Encr")[
            0
        ]
    )
    inventory = write_inventory(tmp_path, {server: {"queue_workers_apps": [SHOP]}})

    def play(*arguments):
        output = run(tmp_path, tools / "ansible-playbook", "-i", inventory, "-e", "@secret.yml", *vault, *arguments)
        # 2.16 warns about the task that it adds itself to any role with argument specs.
        cores_own = output.count("WARNING]: Using a mapping for `action`") if oldest and OWN_PLAY in arguments else 0
        assert output.count("WARNING") == cores_own
        assert "s3cret" not in output
        return output

    assert "changed=2" in play("stoker.laravel.site", "--diff")
    [job] = server.dispatch("shop")
    assert server.wait_for_jobs("shop", [job]).events(job) == ["start", "end"]
    shop = server.processes()
    assert "changed=1" in play(OWN_PLAY, "--tags", "base,queues", "-vvv")
    assert "changed=1" in play(OWN_PLAY, "--tags", "deploy")
    assert list(server.processes()) == ["blog-worker:blog-worker_00", *shop]
    assert server.processes().items() >= shop.items()
    for playbook in ("validate", "status", "audit", "control", "failed_jobs"):
        assert "changed=0" in play(f"stoker.laravel.{playbook}")
    assert "changed=1" in play("stoker.laravel.restart")

    shutil.rmtree(tmp_path / "home/collections")
    from_the_clone = run(clone, tools / "ansible-playbook", "-i", inventory, "site.yml", HOME=str(tmp_path))
    assert "changed=0" in from_the_clone


def test_the_example_scenario(server, tarball, tmp_path):
    shutil.copytree(ROOT / "examples/molecule", tmp_path / "molecule")
    server.sh("cd /srv/shop/current; tar -ch --exclude=vendor . > /tmp/app.tar; tar -rf /tmp/app.tar vendor")
    run(tmp_path, "sh", "-c", f"docker exec {server.name} cat /tmp/app.tar | tar -x; rm -f bootstrap/cache/*.php")
    run(tmp_path, TOOLS / "ansible-galaxy", "collection", "install", tarball)
    image = run(tmp_path, "docker", "inspect", "--format={{.Image}}", server.name).strip()
    instance = f"{server.name}-example"
    variables = {
        "QUEUES_INSTANCE": instance,
        "QUEUES_IMAGE": image,
        "QUEUES_NETWORK": "none",
        "PATH": search_path(TOOLS),
    }
    try:
        assert "5 passed" in run(tmp_path, TOOLS / "molecule", "test", "-s", "queues", NO_COLOR="1", **variables)
    finally:
        docker("rm", "--force", instance, check=False)
