import base64
import os
import pwd
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from plugins.module_utils.host import logs, masking, verdicts

ODD = "p@ss/w 'r\"d&ü~"
APP = {"name": "shop", "user": pwd.getpwuid(os.geteuid()).pw_name, "follow_deploys": True}
APP |= {"environment": {}, "daemons": [], "horizon": None, "php_ini": {}, "workers": []}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("token s3cret-value here", "token ******** here"),
        ("  token s3cr  \n  et-value here", "  token ******** here"),
        ("redis://app:p@ss@cache/0 refused", "redis://app:********@cache/0 refused"),
        ("nothing to hide", "nothing to hide"),
    ],
)
def test_secrets_are_scrubbed(text, shown):
    assert masking.scrub(text, ["s3cret-value"]) == shown


def test_secrets_come_from_the_environment_and_from_dotenv(tmp_path):
    (tmp_path / ".env").write_text('APP_NAME=shop\nDB_PASSWORD="two words"\r\nREDIS_PASSWORD=null\nAPI_KEY=abcd # x\n')
    app = APP | {"path": str(tmp_path), "environment": {"A": "1", "B": "hunter2"}}
    assert sorted(masking.secrets(app)) == ["abcd", "hunter2", "two words"]


def test_a_dotenv_that_links_to_a_file_of_the_kernels_is_not_read(tmp_path):
    """Some of those, such as /proc/kmsg, never end."""
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env={"API_KEY": "of-another-process"}) as other:
        (tmp_path / ".env").symlink_to(f"/proc/{other.pid}/environ")
        assert masking.secrets(APP | {"path": str(tmp_path)}) == []


def test_the_tail_of_a_large_log(tmp_path):
    (tmp_path / "log").write_bytes(b"old\n" * 200_000 + b"\x1b[31mred\x1b[0m\n\n\xff last\n")
    assert logs.tail(str(tmp_path / "log"), 2, []) == ["red", "\ufffd last"]


@pytest.mark.parametrize(
    "spelling",
    [
        r"p@ss\/w 'r\"d&\u00fc~",
        r"p@ss/w 'r\"d&ü~",
        r"p@ss\\\/w 'r\\\"d&\\u00fc~",
        r"p@ss\/w \u0027r\u0022d\u0026\u00fc~",
        "p%40ss%2Fw+%27r%22d%26%C3%BC%7E",
        "p%40ss%2fw%20%27r%22d%26%c3%bc~",
        "p%2540ss%252Fw%2520%2527r%2522d%2526%25C3%25BC~",
        "p%40ss%2Fw%2  \n  0%27r%22d%26%C3%BC~",
        "p@ss/w &#039;r&quot;d&amp;ü~",
        r"p@ss/w \'r\"d&ü~",
        "p@ss/w ''r\"d&ü~",
        base64.b64encode(ODD.encode()).decode(),
        ODD.encode().hex().upper(),
    ],
)
def test_an_encoded_secret_is_scrubbed(spelling):
    assert masking.scrub(f"[{spelling}]", [ODD]) == "[********]"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_a_secret_inside_a_basic_header(user):
    header = base64.b64encode(f"{user}:{ODD}".encode()).decode()
    assert re.fullmatch(r"\w{,6}\*{8}.{,4}", masking.scrub(header, [ODD]))


@pytest.mark.parametrize("kept", [15, 40])
def test_a_secret_whose_end_was_cut_off(kept):
    secret = "sk_test_" + "0123456789" * 5
    assert masking.scrub(f"login('{secret[:kept]}...') {secret}", [secret]) == "login('********...') ********"


def test_passwords_inside_other_values_are_secrets_too(tmp_path):
    (tmp_path / ".env").write_text(
        'DB_URL=mysql://u:a%40bc@db\nAPP_KEY=base64:QUJD\nMAIL_PASS="a\\"bc"\nKEY=\nA=long\n'
    )
    found = masking.secrets(APP | {"path": str(tmp_path)})
    assert sorted(found) == ["QUJD", 'a"bc', "a%40bc", "a@bc", "base64:QUJD"]


def test_a_line_is_not_added_through_a_link(tmp_path):
    (target := tmp_path / "target").touch()
    (tmp_path / "log").symlink_to(target)
    logs.append(f"{tmp_path}/log", "line")
    assert target.read_text() == ""


def test_php_settings_salts_and_logins_are_secrets(tmp_path):
    (tmp_path / ".env").write_text("BASIC_AUTH=me:letmein\nHASH_SALT=pepper\nAUTH_GUARD=staff\n")
    app = APP | {"path": str(tmp_path), "php_ini": {"a": "licence"}}
    found = masking.secrets(app | {"horizon": {"php_ini": {"b": "another"}}})
    assert sorted(found) == ["another", "licence", "me:letmein", "pepper"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read as another account")
@pytest.mark.parametrize(
    ("owner", "mode", "folder_mode", "counts"),
    [
        ("bin", 0o600, 0o755, False),
        ("bin", 0o644, 0o700, False),
        ("bin", 0o644, 0o755, True),
        ("daemon", 0o600, 0o755, True),
    ],
)
def test_only_a_dotenv_that_the_apps_user_may_read_counts(owner, mode, folder_mode, counts):
    """What is masked would confirm a guess at another's secret."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        release, file = Path(name), Path(name, "other/.env")
        release.chmod(0o755)
        file.parent.mkdir(folder_mode)
        file.write_text("API_KEY=hunter2")
        file.chmod(mode)
        os.chown(file, pwd.getpwnam(owner).pw_uid, -1)
        (release / ".env").symlink_to(file)
        assert masking.secrets(APP | {"path": name, "user": "daemon"}) == ["hunter2"] * counts


def test_the_secrets_of_the_last_good_release_stay_masked_while_the_link_leads_elsewhere(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("API_KEY=hunter2")
    monkeypatch.setattr(verdicts, "load", lambda _: {"passed": {"release": str(tmp_path)}})
    assert masking.secrets(APP | {"path": str(tmp_path / "gone")}) == ["hunter2"]
