"""What becomes of findings: ignore, strictness, order and text."""

from dataclasses import replace

import pytest

from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.model.finding import Finding, block
from plugins.module_utils.rules.register import RULES, filter_findings
from plugins.plugin_utils.variables.settings import read_settings


def finding(rule, app="shop"):
    return Finding(rule, RULES[rule].severity, app, f"{app}-worker", "Facts.", "Harm.", "Fix.")


def test_repeats_go_and_the_worst_comes_first():
    rules = ["not-deployed", "restart-cache", "php-missing", "restart-cache"]
    assert [each.id for each in filter_findings(map(finding, rules), {}, False)] == [
        "php-missing",
        "restart-cache",
        "not-deployed",
    ]


def test_strictness_raises_warnings_only():
    settled = filter_findings([finding("not-deployed"), finding("restart-cache")], {}, True)
    assert [(each.id, each.severity) for each in settled] == [("restart-cache", "error"), ("not-deployed", "unknown")]


def test_ignore_holds_for_its_own_app_and_not_for_a_rule_that_cannot_be_ignored():
    findings = [finding("job-timeout"), finding("job-timeout", "blog"), finding("timeout-retry-after")]
    assert filter_findings(findings, {"shop": ["job-timeout", "timeout-retry-after"]}, True) == findings[1:]


def test_a_rule_that_cannot_be_ignored_is_refused():
    with pytest.raises(StokerError, match="cannot switch off root-user"):
        read_settings({"queue_workers_apps": [{"name": "shop", "path": "/srv/shop", "ignore": ["root-user"]}]})


def test_a_finding_is_three_lines():
    assert block([finding("php-missing")]) == ["error: shop-worker: Facts.", "  Harm.", "  Fix.  [php-missing]"]


@pytest.mark.parametrize("name", ["App\\Jobs\\Slow", "\\App\\Jobs\\Slow", " App\\\\Jobs\\\\Slow::class"])
def test_one_class_can_be_ignored(name):
    [app] = read_settings(
        {"queue_workers_apps": [{"name": "shop", "path": "/srv/shop", "ignore": [f"job-timeout:{name}"]}]}
    ).apps
    slow, other = (replace(finding("job-timeout"), names=(f"App\\Jobs\\{each}",)) for each in ("Slow", "Other"))
    assert filter_findings([slow, other], {"shop": app["ignore"]}, False) == [other]


def test_findings_of_one_kind_share_what_they_have_in_common():
    other = replace(finding("php-missing", "blog"), fix="Another fix.")
    assert block([finding("restart-cache"), finding("php-missing"), other]) == [
        "error: shop-worker: Facts.",
        "         Fix.",
        "       blog-worker: Facts.",
        "         Another fix.",
        "  Harm.  [php-missing]",
        *("warning: shop-worker: Facts.", "  Harm.", "  Fix.  [restart-cache]"),
    ]
