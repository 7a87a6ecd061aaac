"""Send a test message as the watchdog would send an alert: from the installed settings, with the same code."""

from __future__ import annotations

import os
import socket

from ..host import files
from ..model.delivery import routes
from ..model.errors import StokerError
from .alert_sender import send
from .messages import trial_message
from .web import NotDelivered


def send_test(apps: list[str]) -> list[int]:
    """The status that each receiver gave."""
    own = [route for route in routes(files.manifests(), "alert_url").values() if set(route.apps) & set(apps)]
    if not own:
        raise StokerError("No test message was sent: the apps on this host have no alert URL yet. Run all of site.")
    os.environ.clear()  # the watchdog does not have a login's proxy or certificates
    try:
        return [send(route, trial_message(socket.gethostname(), list(route.apps))) for route in own]
    except NotDelivered as error:
        raise StokerError(
            f"The test message did not get through: {error}. "
            "Check queue_workers_alert_url, queue_workers_alert_format and queue_workers_proxy."
        ) from None
