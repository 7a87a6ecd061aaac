"""Hide an app's secrets in text, however they are escaped, encoded, wrapped or cut short."""

from __future__ import annotations

import base64
import html
import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import takewhile
from urllib.parse import quote, quote_plus, unquote

from ..model.app import App, programs_by_name
from ..model.ownership import HIDDEN
from . import accounts, untrusted, verdicts

SHORTEST_SECRET = 4  # hiding every "1" or "on" would leave no log to read
SHORTEST_PART = 15  # as much of an argument as PHP's stack traces show
_SETTING = re.compile(r"""^[ \t]*(?:export\s+)?(\w+)[ \t]*=[ \t]*(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(\S*))""", re.M)
_SECRET_NAME = re.compile("PASS|PWD|SECRET|KEY|TOKEN|DSN|CREDENTIAL|WEBHOOK|SALT|PRIVATE|AUTH$", re.I)
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)(\S+)(?=@)")
_ESCAPES: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text)[1:-1].replace("/", r"\/"),
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1].replace("/", r"\/"),
    lambda text: re.sub(r"""\\"|['<>&]""", lambda m: f"\\u{ord(m[0][-1]):04x}", _ESCAPES[2](text)),  # JSON_HEX_*
    lambda text: quote(text, safe=""),
    lambda text: quote(text, safe="/"),
    lambda text: quote(text, safe="!*'()"),  # encodeURIComponent
    lambda text: quote(text, safe="!$&'()*+,;=:@/?"),  # a PSR-7 URI
    lambda text: quote_plus(text).replace("~", "%7E"),  # urlencode
    quote_plus,
    html.escape,
    lambda text: html.escape(text).replace("&#x27;", "&#039;"),  # htmlspecialchars
    lambda text: re.sub(r"""['"\\]""", r"\\\g<0>", text),  # addslashes
    lambda text: re.sub(r"['\\]", r"\\\g<0>", text),  # var_export
    lambda text: text.replace("'", r"'\''"),  # escapeshellarg
    lambda text: text.replace("'", "''"),  # SQL
)


def secrets(app: App) -> list[str]:
    """The app's environment and php_ini values, the credentials in its .env, and passwords in URLs."""
    environments = [app["environment"], *(worker["environment"] for worker in app["workers"])]
    environments += [daemon["environment"] for daemon in app["daemons"]]
    environments += [app["php_ini"], *(own["php_ini"] for own in programs_by_name(app).values())]
    values = {value for environment in environments for value in environment.values()}
    settings = [
        (name, re.sub(r"""\\(["\\$])""", r"\1", escaped) + literal + bare)
        for text in _dotenvs(app)
        for name, escaped, literal, bare in _SETTING.findall(text)
    ]
    values.update(value for name, value in settings if _SECRET_NAME.search(name))
    for value in [*values, *(value for _, value in settings)]:
        values.update(form for _, password in _URL_PASSWORD.findall(value) for form in (password, unquote(password)))
    values.update([value.removeprefix("base64:") for value in values])
    return [value for value in values if len(value) >= SHORTEST_SECRET and value not in ("null", "true", "false")]


def _dotenvs(app: App) -> set[str]:
    """Workers may still run in the last release that passed.

    A file that the app cannot read does not count, as what is masked would confirm a guess at its content.
    """
    who, passed = accounts.account(app["user"]), verdicts.load(app)["passed"]
    releases = [app["path"], passed["release"]] if passed else [app["path"]]
    return {untrusted.read_as(who, f"{release}/.env") or "" for release in releases}


def _in_base64(secret: bytes) -> Iterator[bytes]:
    """By itself, and at each offset inside a longer text, such as the user:password of a header."""
    yield base64.b64encode(secret)
    for offset, skipped in enumerate((0, 2, 3)):
        yield base64.b64encode(bytes(offset) + secret)[skipped : (offset + len(secret)) * 4 // 3]


@lru_cache(maxsize=8)
def _spellings(hidden: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each secret, escaped up to twice or encoded, and what is looked for to find it. The longest come first."""
    forms = set()
    for secret in hidden:
        forms |= {outer(once) for once in {inner(secret) for inner in _ESCAPES} for outer in _ESCAPES}
        encoded = {secret.encode().hex(), *(form.decode() for form in _in_base64(secret.encode()))}
        encoded |= {form.replace("+", "-").replace("/", "_") for form in encoded}
        forms |= {escape(form) for form in encoded if len(form) > 2 * SHORTEST_SECRET for escape in _ESCAPES}
    return [(form, _squeezed(form[:SHORTEST_PART])) for form in sorted(forms, key=lambda form: (-len(form), form))]


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


def scrub(text: str, hidden: list[str]) -> str:
    squeezed = _squeezed(text)
    present = [form for form, start in _spellings(tuple(hidden)) if start in squeezed]
    for form in (form for form in present if _squeezed(form) in squeezed):
        # Symfony's console wraps an exception's message inside a padded box, even in the middle of a word.
        pattern = r"(?: *\n *)?".join(map(re.escape, form))
        text = re.sub(pattern, HIDDEN, text, flags=0 if form in hidden else re.I)  # %2F or %2f
    return _URL_PASSWORD.sub(rf"\1{HIDDEN}", _without_parts(text, present))


def _without_parts(text: str, forms: list[str]) -> str:
    """Hide the start of a secret whose end was cut off."""
    for start in dict.fromkeys(form[:SHORTEST_PART] for form in forms if len(form) > SHORTEST_PART):
        at = text.rfind(start)
        while at >= 0:
            length = max(sum(takewhile(bool, map(str.__eq__, form, text[at : at + len(form)]))) for form in forms)
            text = text[:at] + HIDDEN + text[at + length :]
            at = text.rfind(start, 0, at)
    return text
