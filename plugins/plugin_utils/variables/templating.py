"""Template variables. Ansible would explain a failure by quoting the lines around it, secrets and all."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from jinja2 import TemplateError

from .options import show_key
from .settings import refuse

_UNDEFINED = re.compile(r"'(\w+)' is undefined")
_ONE_EXPRESSION = re.compile(r"\s*\{\{[^{}]*\}\}\s*")
_VARIABLE_NAME = re.compile(r"[a-z]+(_[a-z0-9]+)+")
SECRET_KEYS = (
    "environment",
    "php_ini",
    "queue_workers_alert_url",
    "queue_workers_heartbeat_url",
    "queue_workers_proxy",
)

Templater = Callable[[Any], Any]


def templated(template: Templater, variables: Mapping[str, Any]) -> dict[str, Any]:
    result, problems = {}, []
    for name, value in variables.items():
        try:
            result[name] = template(value)
        except (AnsibleError, TemplateError) as error:
            problems += list(_problems(template, value, name, name in SECRET_KEYS)) or [
                _explain(error, value, name, True)
            ]
    refuse(problems)
    return result


def _problems(template: Templater, value: Any, where: str, secret: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _problems(template, item, f"{where}.{show_key(key)}", secret or key in SECRET_KEYS)
    elif isinstance(value, (list, tuple)):
        for index, item in enumerate(value):
            yield from _problems(template, item, f"{where}[{index}]", secret)
    else:
        try:
            template(value)
        except (AnsibleError, TemplateError) as error:
            yield _explain(error, value, where, secret)


def _explain(error: Exception, value: Any, where: str, secret: bool) -> str:
    """What Jinja takes for a variable's name may be a piece of a password."""
    source = value if isinstance(value, str) else ""
    if found := _UNDEFINED.search(str(error)):
        written = found[1] in source and (not secret or _ONE_EXPRESSION.fullmatch(source))
        if written or _VARIABLE_NAME.fullmatch(found[1]):
            return f"{where} uses the variable {found[1]}, which is undefined."
    if re.search(r"decrypt|vault secret", str(error), re.I):
        return f"{where} cannot be decrypted. Give the vault's password."
    return (
        f"{where} cannot be templated: it has a Jinja mistake, or uses something undefined. "
        "If {{ or {% is part of the value, write !unsafe in front of it."
    )
