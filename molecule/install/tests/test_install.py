"""The oldest ansible-core with a tarball, and the newest with a git URL."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from harness.paths import ROOT, TOOLS
from harness.playbook import write_inventory

OWN_PLAY = Path(__file__).with_name("own-play.yml")
SHOP = {"name": "shop", "path": "/srv/shop/current", "environment": {"TOKEN": "s3cret"}, "workers": {"processes": 1}}
ROLES = sorted(path.name for path in (ROOT / "roles").iterdir())


def run(folder, *command, **variables):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))}
    env |= {"ANSIBLE_HOME": str(folder / "home"), "ANSIBLE_NOCOLOR": "1", **variables}
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def newest_python():
    """The newest ansible-core needs a newer Python than some machines run the tests with."""
    for minor in range(15, sys.version_info.minor, -1):
        for python in [*Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python"), shutil.which(f"python3.{minor}")]:
            if python and subprocess.run([python, "-V"], capture_output=True, check=False).returncode == 0:
                return python
    return sys.executable


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    run(folder, TOOLS / "ansible-galaxy", "collection", "build", ROOT)
    return next(folder.glob("*.tar.gz"))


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
    path = f"{TOOLS}:{os.environ['PATH']}"
    run(tmp_path, TOOLS / "antsibull-docs", "lint-collection-docs", "--plugin-docs", installed, PATH=path)


@pytest.mark.parametrize("core", ["2.16", "newest"])
def test_every_playbook_and_the_roles(core, tarball, new_server, tmp_path):
    oldest = core == "2.16"
    run(tmp_path, sys.executable if oldest else newest_python(), "-m", "venv", "venv")
    tools = tmp_path / "venv/bin"
    run(
        tmp_path,
        tools / "pip",
        "install",
        "-q",
        "ansible-core==2.16.*" if oldest else "ansible-core",
        "cryptography<51",
    )
    run(tmp_path, tools / "ansible-galaxy", "collection", "install", tarball if oldest else f"git+file://{ROOT}")
    print(run(tmp_path, tools / "ansible", "--version").splitlines()[0])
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

    assert "changed=1" in play("stoker.laravel.site", "--diff")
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


def test_the_example_scenario(server, tarball, tmp_path):
    shutil.copytree(ROOT / "examples/molecule", tmp_path / "molecule")
    server.sh("cd /srv/shop/current; tar -ch --exclude=vendor . > /tmp/app.tar; tar -rf /tmp/app.tar vendor")
    run(tmp_path, "sh", "-c", f"docker exec {server.name} cat /tmp/app.tar | tar -x; rm -f bootstrap/cache/*.php")
    run(tmp_path, TOOLS / "ansible-galaxy", "collection", "install", tarball)
    downloads = tmp_path / "home"
    run(
        tmp_path, TOOLS / "pip", "download", "-q", "--no-deps", "-d", downloads, "ansible"
    )  # it bundles community.docker
    with zipfile.ZipFile(wheel := next(downloads.glob("*.whl"))) as archive:
        names = [name for name in archive.namelist() if name.startswith("ansible_collections/community/docker/")]
        archive.extractall(downloads / "collections", names)
    wheel.unlink()
    image = run(tmp_path, "docker", "inspect", "--format={{.Image}}", server.name).strip()
    variables = {"QUEUES_IMAGE": image, "QUEUES_NETWORK": "none", "PATH": f"{TOOLS}:{os.environ['PATH']}"}
    assert "shop-worker_01" in run(tmp_path, TOOLS / "molecule", "test", "-s", "queues", **variables)
