"""Tell something once, where an app's alerts go."""

from __future__ import annotations

from ..host import notices
from .installed import manifest_of


def announce(app: str, text: str) -> None:
    """The monitor sends it in its next round, also during a silence. An app with no alert URL tells nobody."""
    if manifest_of(app)["alert_url"]:
        notices.add(app, text)
