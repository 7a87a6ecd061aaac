"""The manual's examples, links and names are true."""

import re
from pathlib import Path

import pytest
import yaml

from plugins.module_utils.model.finding import block
from plugins.module_utils.plan.planning import findings_of
from plugins.module_utils.rules.checks import check_ordering
from plugins.plugin_utils.plan.provisioning import resolve_apps
from plugins.plugin_utils.variables.settings import read_settings
from tools.reference import reference

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("roles/*/README.md")])
}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def known_names():
    names = {path.name for path in ROOT.glob("roles/*")} | {
        "queue_workers_serial",
        *re.findall(r"queue_workers_\w+", "".join(map(Path.read_text, ROOT.glob("roles/queue_workers/tasks/*")))),
        *(f"{path.name}_result" for path in ROOT.glob("roles/*")),
    }
    for path in ROOT.glob("roles/*/meta/argument_specs.yml"):
        for entry in yaml.safe_load(path.read_text())["argument_specs"].values():
            names.update(entry.get("options", {}))
    return names


def harmful(variables):
    settings = read_settings({"queue_workers_apps": [], **variables})
    apps = resolve_apps(settings.apps, None, settings)
    findings = findings_of(apps, None, [each for app in apps for each in check_ordering(app)], settings.strict)
    return block(finding for finding in findings if finding.severity != "unknown")


def test_the_option_reference_is_current():
    assert PAGES[ROOT / "docs/options.md"] == reference() + "\n", "Run: python tools/reference.py > docs/options.md"


@each_page
def test_yaml_examples_validate(page):
    for text in re.findall(r"^```yaml\n(.*?)^```", PAGES[page], re.M | re.S):
        example = yaml.safe_load(text)
        for variables in [task.get("vars", {}) for task in example] if isinstance(example, list) else [example]:
            own = {key: value for key, value in variables.items() if key.startswith("queue_workers_")}
            assert (
                harmful({key: "/templated" if str(value).startswith("{{") else value for key, value in own.items()})
                == []
            )


def test_the_example_inventory_validates():
    text = (ROOT / "examples/inventory/group_vars/queues.yml").read_text()
    assert harmful(yaml.safe_load(re.sub(r'"\{\{.*\}\}"', "true", text))) == []


@each_page
def test_variables_playbooks_and_roles_exist(page):
    variables = set(
        re.findall(
            r"\bqueue_(?:workers|restart|status|audit|control|jobs|failed_jobs|uninstall)\w*[a-z]\b", PAGES[page]
        )
    )
    assert variables - known_names() == set()
    parts = {path.stem for pattern in ("playbooks/*.yml", "roles/*", "plugins/filter/*") for path in ROOT.glob(pattern)}
    assert set(re.findall(r"stoker\.laravel\.([a-z_]+)", PAGES[page])) - parts == set()


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
