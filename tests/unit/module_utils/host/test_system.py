import subprocess

import pytest

from plugins.module_utils.host import other_supervisors, packages, system
from plugins.module_utils.model.errors import StokerError

LISTS = "E: Could not get lock /var/lib/apt/lists/lock. It is held by process 7 (apt-get)\nE: Unable to lock directory"
DPKG = "dpkg: error: dpkg frontend lock was locked by another process with pid 7"
UNKNOWN = "E: Unable to locate package cron"


@pytest.mark.parametrize(
    ("release", "supported"),
    [
        ({"ID": "debian"}, True),
        ({"ID": "ubuntu", "VERSION_ID": "22.04"}, True),
        ({"ID": "ubuntu", "VERSION_ID": "25.10"}, True),
        ({"ID": "ubuntu", "VERSION_ID": "20.04", "ID_LIKE": "debian"}, False),
        ({"ID": "pop", "ID_LIKE": "ubuntu debian", "UBUNTU_CODENAME": "jammy"}, True),
        ({"ID": "elementary", "ID_LIKE": "ubuntu", "VERSION_ID": "8"}, True),
        ({"ID": "linuxmint", "ID_LIKE": "ubuntu", "VERSION_ID": "20.3", "UBUNTU_CODENAME": "focal"}, False),
        ({"ID": "raspbian", "ID_LIKE": "debian"}, True),
        ({"ID": "rocky", "ID_LIKE": "rhel centos fedora"}, False),
    ],
)
def test_supported_systems(release, supported):
    assert system.is_supported(release) == supported


def install(monkeypatch, *errors):
    """Install with a stand-in for apt and dpkg that gives these errors in turn. Returns what was told."""
    left, told = list(errors), []

    def run(*command, check):
        error = left.pop(0)
        return subprocess.CompletedProcess(command, 100 * bool(error), "", error)

    monkeypatch.setattr(packages, "run", run)
    monkeypatch.setattr(packages, "installed", list)
    monkeypatch.setattr(packages.time, "sleep", lambda _: None)
    packages.install(["cron"], told.append)
    assert left == []
    return told


def test_an_install_that_works_is_one_command(monkeypatch):
    assert install(monkeypatch, "") == []


def test_each_step_waits_for_its_lock(monkeypatch):
    assert install(monkeypatch, UNKNOWN, LISTS, "", DPKG, "", "") == [
        "apt: process 7 (apt-get) holds /var/lib/apt/lists/lock",
        "apt: another process holds the lock of dpkg",
    ]


def test_a_lock_that_is_never_released(monkeypatch):
    monkeypatch.setattr(packages, "APT_PATIENCE", -1)
    with pytest.raises(StokerError, match=r"process 7 \(apt-get\) holds"):
        install(monkeypatch, LISTS)


def test_another_failure_is_told_without_a_password(monkeypatch):
    with pytest.raises(StokerError, match=r"http://me:\*+@mirror.invalid"):
        install(monkeypatch, UNKNOWN, "", "", "E: Failed to fetch http://me:s3cret@mirror.invalid/cron.deb")


@pytest.mark.parametrize(
    ("unit", "binary", "packaged", "signs"),
    [
        ("ExecStart=/usr/bin/supervisord -n -c /etc/supervisor/supervisord.conf", False, True, []),
        ("ExecStart=/opt/venv/bin/supervisord -n", False, True, ["starts /opt/venv/bin/supervisord"]),
        ("ExecStart=/usr/bin/python3 /opt/supervisord", False, False, ["starts /opt/supervisord"]),
        ("ExecStart=/usr/bin/tail -f /var/log/supervisord.log", False, False, []),
        ("", True, False, ["is installed"]),
        ("", True, True, []),
    ],
)
def test_other_supervisors(monkeypatch, tmp_path, unit, binary, packaged, signs):
    (tmp_path / "own.service").write_text(unit)
    monkeypatch.setattr(other_supervisors, "process_groups", dict)
    monkeypatch.setattr(other_supervisors, "BOOT_FILES", [f"{tmp_path}/*.service"])
    monkeypatch.setattr(other_supervisors, "PIP_SUPERVISORD", str(tmp_path if binary else tmp_path / "none"))
    assert [sign.partition(" ")[2] for sign in other_supervisors.signs(packaged)] == signs
