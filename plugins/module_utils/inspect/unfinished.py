"""Signs that an install or an upload has broken off, in a release that may well boot."""

from __future__ import annotations

import json
import os

from ..host import untrusted, versions
from ..host.php import Runtime
from ..model.text import plain

MOST_BYTES = 16 << 20
LAST_FILES = 3  # an upload breaks off in the file that it wrote last


def missing_packages(release: str) -> int:
    """No package is named, as root has read files that the app may have pointed elsewhere."""
    wanted = _packages(f"{release}/composer.lock") or set()
    installed = _packages(f"{release}/vendor/composer/installed.json")
    return len(wanted - installed) if installed is not None else 0


def broken_files(php: Runtime, since: float, seconds: float) -> list[str]:
    names = versions.last_written(php.release, since, LAST_FILES)
    broken = [os.path.relpath(name, php.release) for name in names if php.run(["-l", name], seconds).endswith("255")]
    return [f"{plain(name)} does not parse; finish the upload, or mend it." for name in broken]


def _packages(path: str) -> set[tuple[str, str]] | None:
    """None if the file does not tell."""
    try:
        found = json.loads(untrusted.read(path, MOST_BYTES) or "")
        return {(each["name"], each["version"]) for each in (found if isinstance(found, list) else found["packages"])}
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
