"""Each rule of the audit, the shared rules at their lines, and files as people save them."""

import json
import re
from pathlib import Path

import pytest

from plugins.module_utils.rules.checks import ignore_problem
from plugins.module_utils.rules.command_rules import HAND_WRITTEN
from plugins.module_utils.rules.register import RULES
from plugins.module_utils.rules.supervised_rules import SUPERVISED
from plugins.module_utils.rules.unit_rules import REPEATED, UNITS
from plugins.module_utils.rules.unparsed_rules import UNPARSED
from plugins.plugin_utils.audit import output

SECRET = "hunter2"
TWO = {"numprocs": 2, "process_name": "w%(process_num)d"}
STOP = {"timeout-stopwaitsecs", "retry-after-stopwaitsecs"}


@pytest.mark.parametrize(
    ("keys", "verdict", "ids"),
    [
        ({}, "pass", set()),
        ({"arguments": "--timeout 85"}, "pass", set()),
        ({"arguments": "--timeout 86"}, "fail", {"timeout-retry-after"}),
        ({"arguments": "--timeout=0"}, "fail", {"job-outlasts-timeout"}),
        ({"arguments": "long --timeout=900"}, "fail", STOP),
        ({"arguments": "--json"}, "fail", {"option-unsupported"}),
        ({"arguments": "--env=production --daemon -v"}, "pass", set()),
        ({"arguments": "rediss"}, "fail", {"connection-unknown"}),
        ({"arguments": "sqs"}, "unknown", {"retry-after-undeclared"}),
        ({"arguments": "--queue='high, low'"}, "fail", {"command-invalid"}),
        ({"arguments": "--once"}, "fail", {"worker-once"}),
        ({"arguments": "\\\n  --tries=3"}, "fail", {"command-invalid"}),
        ({"stopwaitsecs": None}, "fail", STOP),
        ({"stopwaitsecs": 65}, "pass", {"retry-after-stopwaitsecs"}),
        ({"stopwaitsecs": None, "stopwaitsec": 120}, "fail", {*STOP, "key-unknown"}),
        ({"user": None}, "fail", {"root-user"}),
        ({"user": "0"}, "fail", {"root-user"}),
        ({"user": None, "command": "sudo -u nobody php APP/artisan queue:work"}, "pass", set()),
        ({"autorestart": None}, "fail", {"autorestart"}),
        ({"autorestart": "false"}, "fail", {"autorestart"}),
        ({"stopsignal": "KILL"}, "fail", {"stop-signal"}),
        ({"stopasgroup": "true"}, "pass", {"group-term"}),
        ({"startretries": None}, "pass", {"start-retries"}),
        ({"startsecs": 0}, "pass", {"start-retries"}),
        ({**TWO, "stdout_logfile": "/var/log/w.log"}, "pass", {"log-shared"}),
        ({**TWO, "stdout_logfile": "/var/log/w.log", "stdout_logfile_maxbytes": 0}, "pass", set()),
        ({**TWO, "stdout_logfile": "/var/log/w%(process_num)d.log"}, "pass", set()),
        ({**TWO, "stdout_logfile": "/dev/null"}, "pass", set()),
        ({"stdout_logfile": "APP/w.log"}, "pass", {"log-writable"}),
        ({"directory": "/\n  umask=022"}, "pass", {"line-folded"}),
        ({"command": "php APP/artisan queue:listen"}, "fail", {"queue-listen"}),
        ({"command": "php APP/artisan horizon:work redis --supervisor=x"}, "pass", {"horizon-work"}),
        ({"command": "php APP/artisan horizon"}, "pass", set()),
        ({"command": "php APP/artisan horizon", "stopwaitsecs": None}, "fail", STOP),
        ({"command": "php APP/artisan horizon --tries=3"}, "fail", {"command-invalid"}),
        ({"command": "php TMP/shop/releases/1/artisan queue:work"}, "pass", {"release-pinned"}),
        ({"command": "sh -c 'cd APP/ && php artisan queue:work'"}, "pass", {"wrapper-parent"}),
        ({"command": "php TMP/gone/artisan queue:work --timeout=100"}, "unknown", {"not-deployed"}),
        ({"command": "docker exec app php artisan queue:work"}, "unknown", {"command-unreadable"}),
    ],
)
def test_verdict(site, keys, verdict, ids):
    audit = site.audit(site.program(**keys))
    assert (audit.verdicts["w"].verdict, audit.ids()) == (verdict, ids)


@pytest.mark.parametrize(
    ("host", "ids"),
    [
        ({"stop_limit": 90}, {"systemd-stop-limit"}),
        ({"stop_limit": 120}, set()),
        ({"answers": False}, {"supervisor-down"}),
    ],
)
def test_the_service_counts(site, host, ids):
    assert site.audit(site.program(), **host).ids() == ids


def test_a_finding_has_its_line_and_its_edit(site):
    audit = site.audit("; workers\n\n" + site.program("\n  --timeout=100", stopwaitsecs=95))
    assert list(output.lines([audit.verdicts["w"]])) == [
        f"fail: w ({site.folder}/conf.d/0.conf:3)",
        "  error: line 4: timeout 100 s is not 5 s below retry_after 90 s (connection 'database', read from the app).",
        "    A slow job would be handed to a second worker while the first still runs it.",
        "    Set --timeout to 85 or less, or raise that connection's retry_after to 105 or more."
        "  [timeout-retry-after]",
        "  error: line 9: stopwaitsecs 95 s (line 9) is less than timeout 100 s + margin 5 s.",
        "    A stop or restart would kill a slow job half way.",
        "    Write stopwaitsecs=120.  [timeout-stopwaitsecs]",
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " ; café\n"),
        lambda text: text.replace("\n", "\n#stopwaitsecs=1\n\n"),
        lambda text: re.sub(r"(?m)^(\w+)=", r"\1 = ", text),
        lambda text: re.sub(r"(?m)^(\w+)=", lambda key: f"    {key[1].upper()}: ", text),
        lambda text: text.replace(" --", "\n\t--").rstrip(),
        lambda text: text.replace("=120", "=%(ENV_WAIT)s"),
        lambda text: text.replace("php APP/", "php ") + "directory=APP/\n",
        lambda text: f"[program:other]\ncommand=sleep 1\n[group:all-of-it]\nprograms=w, other\n{text}",
    ],
)
def test_the_way_a_file_is_saved_changes_nothing(site, save):
    audit = site.audit(save(site.program("--tries=3 --timeout=90")))
    assert {name: audit.ids(name) for name in audit.verdicts} == {"w": {"timeout-retry-after"}}


@pytest.mark.parametrize(
    ("keys", "line", "cause"),
    [
        ({"user": "nosuchuser"}, 3, "nosuchuser"),
        ({"stdout_logfile": "/no/such/w.log"}, 7, "/no/such/w.log does not exist"),
        ({"environment": f"A={SECRET}%"}, 7, "'environment' is badly formatted"),
        ({"environment": f"A={SECRET},B"}, 7, "environment"),
        ({"environment": f'A="{SECRET}'}, 7, "environment has no closing quotation"),
        ({"arguments": f"--key={SECRET} %(ENV_NONE)s"}, 2, "ENV_NONE"),
        ({"autorestart": f"true\n  environment=A={SECRET}"}, 4, "an indented line"),
        ({"stopwaitsecs": f"1\n  environment=A={SECRET}"}, 6, "an indented line"),
        ({"environment": f"A={SECRET}", "stdout_logfile": "/var/log/%s/w.log"}, 8, "the whole environment"),
        ({"numprocs": 2}, 7, "process_num"),
        ({"environment": f"A=1\n{SECRET}"}, 8, "neither key=value"),
    ],
)
def test_a_broken_program_is_named_and_hides_no_other(site, keys, line, cause):
    audit = site.audit(site.program(**keys), site.program(name="good"))
    [note] = audit.verdicts["w"].findings
    assert (note.id, note.line, audit.verdicts["good"].verdict) == ("supervisor-config", line, "pass")
    assert cause in note.what
    assert SECRET not in json.dumps(audit.host)


@pytest.mark.parametrize(
    ("start", "cause"), [(b"\xef\xbb\xbf", "byte-order mark"), (b"; caf\xe9\n", "not UTF-8"), (b"Workers\n", "line 1")]
)
def test_a_file_that_supervisor_cannot_read_says_why(site, start, cause):
    assert cause in site.audit(start + site.program().encode()).verdicts["w"].findings[0].what


def test_a_broken_file_without_workers_goes_by_its_path(site):
    audit = site.audit("[eventlistener:x]\ncommand=sleep 1\n")
    assert {name: each.verdict for name, each in audit.verdicts.items()} == {str(site.main): "fail"}


@pytest.mark.parametrize(
    "keys",
    [
        {"command": f"env A={SECRET} php -d pw={SECRET} APP/artisan queue:work --key {SECRET}"},
        {"command": f"sh -c 'export A={SECRET}; curl -u {SECRET} x; php APP/artisan queue:work'"},
        {"command": f"docker exec -e A={SECRET} app php artisan queue:work"},
        {"environment": f"A={SECRET}", "arguments": "--queue=%s"},
        {"command": "php artisan queue:work", "directory": f"APP/\n  environment=A={SECRET}"},
        {"stdout_logfile": f"/var/log/w\n  environment=A={SECRET}"},
    ],
)
def test_the_servers_answer_holds_no_secret(site, keys):
    audit = site.audit(site.program(**keys))
    assert list(audit.verdicts) == ["w"]
    assert SECRET not in json.dumps(audit.host)


def test_a_repeated_section_is_merged_as_supervisor_does(site):
    audit = site.audit("[DEFAULT]\nstopwaitsecs=65\n" + site.program(stopwaitsecs=None), "[program:w]\nstartsecs=0\n")
    assert {(note.id, Path(note.file).name, note.line) for note in audit.verdicts["w"].findings} == {
        ("section-repeated", "1.conf", 1),
        ("start-retries", "1.conf", 2),
        ("retry-after-stopwaitsecs", "1.conf", 1),
    }


def test_programs_of_one_app_are_checked_together_whoever_runs_them(site):
    job = {"name": "Export", "timeout": 900, "connection": "long", "queue": "exports"}
    audit = site.audit(
        site.program("long --queue=exports", "short", environment="A=1", stopwaitsecs=100),
        site.program("long --queue=default --timeout=900", "rival", stopwaitsecs=1000),
        site.program(),
        boot={"jobs": [job]},
    )
    assert "job-queue" in audit.ids("short")
    assert (audit.ids("rival"), audit.ids()) == ({"timeout-retry-after"}, set())


def test_one_installation_serves_all_programs_that_run_an_app_alike(site):
    programs = [site.program(f"--queue=q{number}", f"w{number}") for number in range(200)]
    audit = site.audit("".join(programs), site.program(environment="A=1"))
    assert (len(audit.verdicts), len(audit.host["installations"])) == (201, 2)


def test_ignore_and_strict(site):
    program = site.program(stopasgroup="true", startretries=None)
    audit = site.audit(program, ignored=["group-term"], strict=True)
    assert (audit.verdicts["w"].verdict, audit.ids()) == ("fail", {"start-retries"})
    [fixed] = filter(None, map(ignore_problem, ["group-term", "group-trem", "root-user"]))
    assert "cannot switch off root-user" in fixed


def test_the_manual_has_each_id_with_its_severity():
    text = (Path(__file__).parents[4] / "docs/audit.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"^\| `([a-z-]+)` \| (error|warning|unknown) \|", text, re.M))
    sets = (HAND_WRITTEN, SUPERVISED, UNITS, REPEATED, UNPARSED)
    assert listed == {name: RULES[name].severity for rules in sets for name in rules.checks}
