"""The body that each kind of receiver asks for. This is pure."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ..model.delivery import Route
from ..model.manifest import AlertFormat
from .messages import Message

_DISCORD = r"([\w-]+\.)?discord(app)?\.com/api/"
_TEAMS = r"webhook\.office\.com|webhook\.office365\.us|outlook\.office(365)?\.com|logic\.azure\.\w+|powerplatform\.\w+"
# By the start of the host and path. The first that matches counts.
KNOWN = (
    (r"hooks\.slack(-gov)?\.com/services/", AlertFormat.SLACK),
    (r".*/hooks/[a-z0-9]{26}$", AlertFormat.SLACK),  # Mattermost
    (rf"{_DISCORD}.*/slack/?$", AlertFormat.SLACK),
    (_DISCORD, AlertFormat.DISCORD),
    (rf"([\w-]+\.)*({_TEAMS})/", AlertFormat.TEAMS),
    (r"chat\.googleapis\.com/", AlertFormat.GOOGLE_CHAT),
)


def format_of(route: Route) -> AlertFormat:
    """It stays AUTO for a URL that tells nothing."""
    if route.format != AlertFormat.AUTO:
        return route.format
    parts = urlsplit(route.url)
    return next((form for pattern, form in KNOWN if re.match(pattern, f"{parts.hostname}{parts.path}")), route.format)


def body(message: Message, form: AlertFormat) -> Mapping[str, Any]:
    block = f"```\n{message['text']}\n```"
    discord = {"content": block, "allowed_mentions": {"parse": []}}
    bodies: dict[AlertFormat, Mapping[str, Any]] = {
        AlertFormat.AUTO: {"text": block, **discord, "unfurl_links": False},  # for whatever imitates Slack or Discord
        AlertFormat.SLACK: {"text": block},
        AlertFormat.DISCORD: discord,
        AlertFormat.TEAMS: _card(message["text"]),
        AlertFormat.GOOGLE_CHAT: {"text": block},
        AlertFormat.JSON: message,
    }
    return bodies[form]


def _card(text: str) -> dict[str, Any]:
    """Workflows and the older connectors both take it. A TextRun has no Markdown, but would fill in {{DATE()}}."""
    lines = filter(None, re.sub(r"\{(?=\{)", "{ ", text).splitlines())
    blocks = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": blocks,
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}
