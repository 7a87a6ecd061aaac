"""One app's trouble must not leave the others unattended."""

from __future__ import annotations

import traceback
from collections.abc import Callable


def do(*duties: Callable[[], object]) -> None:
    for duty in duties:
        try:
            duty()
        except Exception:
            traceback.print_exc(limit=-3)
