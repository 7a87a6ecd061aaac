"""How an idle worker comes by its next job. The guard gets these words and numbers."""

from __future__ import annotations

from .enums import TextEnum

IDLE_POLL = 3  # seconds, as Laravel's default sleep
IDLE_BEFORE_ZERO = 60
SHARED_FILES = ("lead", "bell", "look")  # the suffixes of what an app's idle workers share in its folder of records


class Pickup(TextEnum):
    """A worker's instant_pickup."""

    AUTO = "auto"
    ON = "on"
    OFF = "off"
    OWN_SLEEP = "own_sleep"  # auto, on a worker whose sleep the user has set


class Obstacle(TextEnum):
    """What drivers.php finds in an app that keeps `auto` off. The first two also keep `true` off."""

    LARAVEL = "laravel"
    DRIVER = "driver"
    BLOCK_FOR = "block_for"
    TRANSACTIONS = "transactions"


class Unwatched(TextEnum):
    """Why a worker polls, or stays, although it was to have its queues watched."""

    DRIVER = "driver"
    STORE = "store"
    LOOKOUT = "lookout"
